//! The same kernels from candle's fastest ops, to show how much of the gain needs no opsmith.

use crate::bert::{Affine, Kernels};
use candle_core::{D, DType, Result, Tensor};
use candle_nn::ops;

/// Its fused softmax and norm have no gradient, so in training it composes them.
pub struct Candle;

/// What to add to the scores: 0 where a position is kept, and otherwise the lowest float.
pub fn additive_mask(keep: &Tensor) -> Result<Tensor> {
    let most = f64::from(f32::MAX);
    keep.to_dtype(DType::F32)?.affine(most, -most)
}

impl Kernels for Candle {
    fn add_and_scale(&self, x: &Tensor, bias: &Tensor, scale: f64) -> Result<Tensor> {
        let sum = x.broadcast_add(bias)?;
        if scale == 1.0 { Ok(sum) } else { sum * scale }
    }

    fn masked_softmax(&self, scores: Tensor, keep: &Tensor) -> Result<Tensor> {
        let scores = scores.broadcast_add(&additive_mask(keep)?)?;
        match scores.track_op() {
            true => ops::softmax(&scores, D::Minus1),
            false => ops::softmax_last_dim(&scores),
        }
    }

    fn add_and_norm(
        &self,
        x: Tensor,
        bias: &Tensor,
        residual: &Tensor,
        norm: &Affine,
        eps: f64,
    ) -> Result<Tensor> {
        let sum = x.broadcast_add(bias)?.broadcast_add(residual)?;
        match sum.track_op() {
            true => ops::layer_norm_slow(&sum, &norm.weight, &norm.bias, eps as f32),
            false => ops::layer_norm(&sum, &norm.weight, &norm.bias, eps as f32),
        }
    }

    fn bias_gelu(&self, x: Tensor, bias: &Tensor) -> Result<Tensor> {
        x.broadcast_add(bias)?.gelu_erf()
    }

    fn pool(&self, states: &Tensor, keep: &Tensor) -> Result<Tensor> {
        let weights = keep.to_dtype(DType::F32)?.unsqueeze(1)?;
        let sums = weights.matmul(states)?.squeeze(1)?;
        sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)
    }
}
