//! BERT's kernels, declared with opsmith. Their backward passes are derived.

use crate::bert::{Affine, Kernels};
use candle_core::{Result, Tensor};
use opsmith_candle::prelude::*;

#[op]
fn add_and_scale<T: Float>(x: T, bias: T, #[param] scale: T) -> T {
    (x + bias) * scale
}

#[op]
fn masked_softmax<T: Float>(score: T, keep: bool, row: Row) -> T {
    softmax(if keep { score } else { T::NEG_INFINITY }, row)
}

#[op]
fn add_and_norm<T: Float>(
    x: T,
    bias: T,
    residual: T,
    weight: T,
    shift: T,
    row: Row,
    #[param] eps: T,
) -> T {
    layer_norm(x + bias + residual, weight, shift, row, eps)
}

#[op]
fn bias_gelu<T: Float>(x: T, bias: T) -> T {
    gelu(x + bias)
}

#[op]
fn masked_sum<T: Float>(x: T, keep: bool, row: Row) -> PerRow<T> {
    row.sum(if keep { x } else { 0.0 })
}

#[op]
fn direction<T: Float>(x: T, row: Row) -> T {
    x * rsqrt(row.sum(x * x))
}

/// Each writes over its input, unless a backward pass will need that.
pub struct Opsmith;

impl Kernels for Opsmith {
    fn add_and_scale(&self, x: &Tensor, bias: &Tensor, scale: f64) -> Result<Tensor> {
        call!(add_and_scale::<f32>(&x, &bias, scale))
    }

    fn masked_softmax(&self, scores: Tensor, keep: &Tensor) -> Result<Tensor> {
        if scores.track_op() {
            return call!(masked_softmax::<f32>(&scores, &keep as bool, -1));
        }
        call!(masked_softmax_assign::<f32>(&mut scores, &keep as bool, -1))?;
        Ok(scores)
    }

    fn add_and_norm(
        &self,
        x: Tensor,
        bias: &Tensor,
        residual: &Tensor,
        norm: &Affine,
        eps: f64,
    ) -> Result<Tensor> {
        let (weight, shift) = (&norm.weight, &norm.bias);
        if x.track_op() {
            return call!(add_and_norm::<f32>(
                &x, &bias, &residual, &weight, &shift, -1, eps
            ));
        }
        call!(add_and_norm_assign::<f32>(
            &mut x, &bias, &residual, &weight, &shift, -1, eps
        ))?;
        Ok(x)
    }

    fn bias_gelu(&self, x: Tensor, bias: &Tensor) -> Result<Tensor> {
        if x.track_op() {
            return call!(bias_gelu::<f32>(&x, &bias));
        }
        call!(bias_gelu_assign::<f32>(&mut x, &bias))?;
        Ok(x)
    }

    fn pool(&self, states: &Tensor, keep: &Tensor) -> Result<Tensor> {
        let sums = call!(masked_sum::<f32>(&states, &keep.unsqueeze(2)? as bool, 1))?;
        call!(direction::<f32>(&sums.squeeze(1)?, -1))
    }
}
