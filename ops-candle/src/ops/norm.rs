//! The norms, along the last axis.

use crate::call;
use candle_core::{D, Result, Tensor, bail};

/// Divides each row by its root mean square and scales it by `alpha`, as [`candle_nn::ops::rms_norm`].
#[inline]
pub fn rms_norm(xs: &Tensor, alpha: &Tensor, eps: f32) -> Result<Tensor> {
    check_width("rms_norm", xs, "alpha", alpha)?;
    call!(opsmith::ops::rms_norm(&xs, &alpha, -1, f64::from(eps)))
}

/// Standardises each row, scales it by `alpha` and adds `beta`, as [`candle_nn::ops::layer_norm`].
#[inline]
pub fn layer_norm(xs: &Tensor, alpha: &Tensor, beta: &Tensor, eps: f32) -> Result<Tensor> {
    check_width("layer_norm", xs, "alpha", alpha)?;
    check_width("layer_norm", xs, "beta", beta)?;
    call!(opsmith::ops::layer_norm(
        &xs,
        &alpha,
        &beta,
        -1,
        f64::from(eps)
    ))
}

/// Refuses what would broadcast, as candle-nn does.
fn check_width(op: &str, xs: &Tensor, name: &str, vector: &Tensor) -> Result<()> {
    let width = xs.dim(D::Minus1)?;
    if vector.dims() != [width] {
        let found = vector.shape();
        bail!("{op}: `{name}` has the shape {found:?}, but must have [{width}]");
    }
    Ok(())
}
