//! The activations of feed-forward layers.

use crate::call;
use candle_core::{D, Result, Tensor, bail};
use opsmith::ops::silu;
use opsmith::{Float, op};

/// GELU in its erf form, as [`Tensor::gelu_erf`].
#[inline]
pub fn gelu(xs: &Tensor) -> Result<Tensor> {
    call!(opsmith::ops::gelu(&xs))
}

#[op]
fn silu_gate<T: Float>(gate: T, x: T) -> T {
    silu(gate) * x
}

/// SiLU of the first half of the last axis, times the second half, as [`candle_nn::ops::swiglu`].
#[inline]
pub fn swiglu(xs: &Tensor) -> Result<Tensor> {
    let width = xs.dim(D::Minus1)?;
    if !width.is_multiple_of(2) {
        bail!("swiglu: the last axis of {:?} must be even", xs.shape());
    }
    let half = |start| xs.narrow(D::Minus1, start, width / 2);
    let (gate, xs) = (half(0)?, half(width / 2)?);
    call!(silu_gate(&gate, &xs))
}
