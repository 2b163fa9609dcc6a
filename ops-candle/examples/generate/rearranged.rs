//! The same kernels from candle's fastest ops, to show how much of the gain needs no opsmith.

use crate::llama::{Kernels, Queries};
use candle_core::{D, DType, Result, Tensor};
use candle_nn::{ops, rotary_emb};

pub struct Candle;

impl Kernels for Candle {
    fn rms_norm(&self, x: &Tensor, weight: &Tensor, eps: f64) -> Result<Tensor> {
        ops::rms_norm(x, weight, eps as f32)
    }

    fn add_and_norm(
        &self,
        x: Tensor,
        stream: &mut Tensor,
        weight: &Tensor,
        eps: f64,
    ) -> Result<Tensor> {
        *stream = (x + &*stream)?;
        self.rms_norm(stream, weight, eps)
    }

    fn rope(&self, x: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
        rotary_emb::rope(&x.contiguous()?, cos, sin)
    }

    fn causal_softmax(&self, scores: Tensor, queries: &Queries, scale: f64) -> Result<Tensor> {
        // A lone query is the last token, and sees every key.
        if queries.positions.elem_count() == 1 {
            return ops::softmax_last_dim(&(scores * scale)?);
        }
        let mask = match queries.mask.get() {
            Some(mask) => mask,
            None => {
                let keys = Tensor::arange(0, scores.dim(D::Minus1)? as u32, scores.device())?;
                let mask = keys
                    .broadcast_le(&queries.positions)?
                    .to_dtype(DType::F32)?
                    .log()?;
                queries.mask.get_or_init(|| mask)
            }
        };
        ops::softmax_last_dim(&(scores * scale)?.broadcast_add(mask)?)
    }

    fn silu_gate(&self, gate: Tensor, x: &Tensor) -> Result<Tensor> {
        gate.silu()? * x
    }
}
