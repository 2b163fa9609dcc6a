//! `opsmith_candle::ops` against candle-nn.

use crate::oracle::{assert_near, assert_refused, compare, values};
use candle_core::{D, DType, Device, Result, Tensor, Var};
use candle_nn::rotary_emb::{rope, rope_slow};
use candle_nn::{Optimizer, ParamsAdamW, ops as theirs};
use opsmith_candle::ops;

/// These ops' terms may cancel, so that an error is a share of more than the result.
const WIDE: &[(DType, f64)] = &[(DType::F32, 1e-5), (DType::F64, 1e-13)];

#[test]
fn softmax_runs_along_any_axis() -> Result<()> {
    for axis in 0..3 {
        let shape: [&[usize]; 1] = [&[3, 5, 7]];
        compare(
            WIDE,
            shape,
            |[x]| ops::softmax(x, axis),
            |[x]| theirs::softmax(x, axis),
        )?;
        compare(
            WIDE,
            shape,
            |[x]| ops::log_softmax(x, axis),
            |[x]| theirs::log_softmax(x, axis),
        )?;
    }
    let x = values(&[2, 3], DType::BF16)?;
    let expected = theirs::softmax(&x.to_dtype(DType::F64)?, D::Minus1)?;
    assert_near(&ops::softmax(&x, D::Minus1)?, &expected, 4e-3)?;
    assert!(ops::softmax(&x, 2).is_err());
    Ok(())
}

#[test]
fn the_norms_have_gradients() -> Result<()> {
    compare(
        WIDE,
        [&[2, 3, 11], &[11]],
        |[x, alpha]| ops::rms_norm(x, alpha, 0.25),
        |[x, alpha]| theirs::rms_norm_slow(x, alpha, 0.25),
    )?;
    compare(
        WIDE,
        [&[2, 3, 11], &[11], &[11]],
        |[x, alpha, beta]| ops::layer_norm(x, alpha, beta, 0.25),
        |[x, alpha, beta]| theirs::layer_norm_slow(x, alpha, beta, 0.25),
    )?;
    let (x, alpha) = (values(&[2, 3], DType::F32)?, values(&[1], DType::F32)?);
    assert_refused(
        ops::rms_norm(&x, &alpha, 0.0),
        "rms_norm: `alpha` has the shape [1], but must have [3]",
    );
    assert_refused(
        ops::layer_norm(&x, &x.get(0)?, &x, 0.0),
        "layer_norm: `beta` has the shape [2, 3], but must have [3]",
    );
    Ok(())
}

#[test]
fn the_activations_have_gradients() -> Result<()> {
    compare(
        WIDE,
        [&[3, 10]],
        |[x]| ops::swiglu(x),
        |[x]| theirs::swiglu(x),
    )?;
    // The gradient of candle's `gelu_erf` has a constant of only six digits.
    let by_erf = |[x]: [&Tensor; 1]| (x * 0.5)? * ((x / 2.0_f64.sqrt())?.erf()? + 1.0)?;
    compare(WIDE, [&[3, 11]], |[x]| ops::gelu(x), by_erf)?;
    assert_refused(
        ops::swiglu(&values(&[2, 3], DType::F32)?),
        "swiglu: the last axis of [2, 3] must be even",
    );
    Ok(())
}

#[test]
fn rope_takes_longer_tables_and_one_for_each_text() -> Result<()> {
    compare(
        WIDE,
        [&[2, 5, 3, 8], &[7, 4], &[6, 4]],
        |[x, cos, sin]| ops::rope(&x.transpose(1, 2)?, cos, sin),
        |[x, cos, sin]| rope_slow(&x.transpose(1, 2)?, cos, sin),
    )?;
    let (x, cos) = (
        values(&[2, 3, 5, 8], DType::F32)?,
        values(&[2, 5, 4], DType::F32)?,
    );
    let sin = cos.sqr()?;
    let fixed = |x: &Tensor, table: &Tensor| table.get(0)?.to_dtype(x.dtype());
    compare(
        WIDE,
        [x.dims()],
        |[x]| ops::rope(x, &fixed(x, &cos)?, &fixed(x, &sin)?),
        |[x]| rope_slow(x, &fixed(x, &cos)?, &fixed(x, &sin)?),
    )?;
    assert_near(&ops::rope(&x, &cos, &sin)?, &rope(&x, &cos, &sin)?, 1e-6)?;
    for wrong in [
        cos.narrow(0, 0, 1)?,
        cos.narrow(1, 0, 4)?,
        cos.narrow(2, 0, 1)?,
    ] {
        let error = ops::rope(&x, &cos, &wrong).unwrap_err().to_string();
        assert!(error.starts_with("rope: `sin` has the shape"), "{error}");
    }
    Ok(())
}

#[test]
fn cross_entropy_takes_candles_classes() -> Result<()> {
    let targets = [
        Tensor::new(&[6_u8, 0, u8::MAX], &Device::Cpu)?,
        Tensor::new(&[6_u32, u32::MAX, 2], &Device::Cpu)?,
        Tensor::new(&[6_i64, 0, 2], &Device::Cpu)?,
    ];
    for target in &targets {
        compare(
            WIDE,
            [&[3, 7]],
            |[x]| ops::cross_entropy(x, target),
            |[x]| candle_nn::loss::cross_entropy(x, target),
        )?;
    }
    let (logits, target) = (values(&[3, 6], DType::F32)?, &targets[2]);
    assert_refused(
        ops::cross_entropy(&logits, target),
        "cross_entropy: the target has the class 6, but there are 6",
    );
    assert_refused(
        ops::cross_entropy(&logits.t()?, target),
        "cross_entropy: expected logits [batch, classes] and a target [batch], found [6, 3] and [3]",
    );
    assert_refused(
        ops::cross_entropy(&logits, &target.to_dtype(DType::F32)?),
        "cross_entropy: `target` is f32, but must be u8, u32 or i64: use `to_dtype`",
    );
    Ok(())
}

/// The variables after a few steps, of which the last gets no gradient.
fn trained<AdamW: Optimizer<Config = ParamsAdamW>>(dtype: DType) -> Result<Tensor> {
    let variable = |length| Var::from_tensor(&values(&[length], dtype)?);
    let variables = [variable(37)?, variable(1)?, variable(3)?];
    let params = ParamsAdamW {
        lr: 0.05,
        beta1: 0.8,
        beta2: 0.95,
        eps: 0.01,
        weight_decay: 0.3,
    };
    let mut optimiser = AdamW::new(variables.to_vec(), params)?;
    for _ in 0..5 {
        optimiser.backward_step(
            &variables[0]
                .broadcast_mul(&variables[1])?
                .sqr()?
                .sum_all()?,
        )?;
        optimiser.set_learning_rate(optimiser.learning_rate() * 0.9);
    }
    Tensor::cat(&variables.map(Var::into_inner), 0)
}

#[test]
fn adamw_takes_candles_steps() -> Result<()> {
    let expected = trained::<candle_nn::AdamW>(DType::F64)?;
    for &(dtype, tolerance) in WIDE {
        assert_near(&trained::<ops::AdamW>(dtype)?, &expected, tolerance)?;
    }
    Ok(())
}
