//! Llama's kernels, declared with opsmith.

use crate::llama::{Kernels, Queries};
use candle_core::{Result, Tensor};
use opsmith_candle::prelude::*;

#[op]
fn add_and_norm<T: Float>(x: &mut T, stream: &mut T, weight: T, row: Row, #[param] eps: T) {
    *stream += *x;
    *x = rms_norm(*stream, weight, row, eps);
}

#[op]
fn causal_softmax<T: Float>(score: T, query: PerRow<u32>, row: Row, #[param] scale: T) -> T {
    let is_seen = row.position() as u32 <= query;
    softmax(
        if is_seen {
            score * scale
        } else {
            T::NEG_INFINITY
        },
        row,
    )
}

#[op]
fn silu_gate<T: Float>(gate: T, x: T) -> T {
    silu(gate) * x
}

pub struct Opsmith;

impl Kernels for Opsmith {
    fn rms_norm(&self, x: &Tensor, weight: &Tensor, eps: f64) -> Result<Tensor> {
        call!(rms_norm::<f32>(&x, &weight, -1, eps))
    }

    fn add_and_norm(
        &self,
        x: Tensor,
        stream: &mut Tensor,
        weight: &Tensor,
        eps: f64,
    ) -> Result<Tensor> {
        call!(add_and_norm::<f32>(&mut x, &mut stream, &weight, -1, eps))?;
        Ok(x)
    }

    fn rope(&self, x: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
        opsmith_candle::ops::rope(x, cos, sin)
    }

    fn causal_softmax(&self, scores: Tensor, queries: &Queries, scale: f64) -> Result<Tensor> {
        call!(causal_softmax_assign::<f32>(
            &mut scores,
            &queries.positions as u32,
            -1,
            scale
        ))?;
        Ok(scores)
    }

    fn silu_gate(&self, gate: Tensor, x: &Tensor) -> Result<Tensor> {
        call!(silu_gate_assign::<f32>(&mut gate, &x))?;
        Ok(gate)
    }
}
