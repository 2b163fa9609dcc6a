//! The loss of a classifier.

use crate::call;
use candle_core::{DType, Result, Tensor, bail};
use opsmith::{Float, PerRow, Row, op};

#[op]
fn class_loss<T: Float>(
    logit: T,
    class: PerRow<i64>,
    row: Row,
    #[param] padding: i64,
) -> PerRow<T> {
    opsmith::ops::cross_entropy(logit, if class == padding { -1 } else { class }, row)
}

/// The mean loss of logits `[batch, classes]` against classes `[batch]` of u8, u32 or i64, as
/// [`candle_nn::loss::cross_entropy`].
///
/// As there, the dtype's largest value is padding, whose loss is 0. Any other class that is out of
/// range is an error on the CPU. On CUDA, where a check would wait for the device, one past the
/// end gives NaN and a negative one is padding.
#[inline]
pub fn cross_entropy(inp: &Tensor, target: &Tensor) -> Result<Tensor> {
    let (classes, padding) = checked_classes(inp, target)?;
    call!(class_loss(&inp, &classes as i64, -1, padding))?.mean_all()
}

/// The classes as a column of i64, and the one that is padding.
fn checked_classes(inp: &Tensor, target: &Tensor) -> Result<(Tensor, i64)> {
    let count = match (inp.dims(), target.dims()) {
        (&[rows, count], &[batch]) if rows == batch => count as i64,
        (logits, classes) => bail!(
            "cross_entropy: expected logits [batch, classes] and a target [batch], found {logits:?} and {classes:?}"
        ),
    };
    let padding = match target.dtype() {
        DType::U8 => u8::MAX.into(),
        DType::U32 => u32::MAX.into(),
        DType::I64 => i64::MAX,
        other => bail!(
            "cross_entropy: `target` is {}, but must be u8, u32 or i64: use `to_dtype`",
            other.as_str()
        ),
    };
    let classes = target.to_dtype(DType::I64)?;
    if classes.device().is_cpu() {
        let is_wrong = |&class: &i64| class != padding && !(0..count).contains(&class);
        if let Some(class) = classes.to_vec1()?.into_iter().find(is_wrong) {
            bail!("cross_entropy: the target has the class {class}, but there are {count}");
        }
    }
    Ok((classes.unsqueeze(1)?, padding))
}
