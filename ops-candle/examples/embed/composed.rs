//! The baseline for training. candle-transformers' BERT can't be trained, as its fused layer norm
//! has no gradient. This runs the same ops on tensors of the same shapes, with the composed norm.

use crate::batch::Batch;
use crate::bert::{Affine, Bert, Kernels};
use crate::rearranged::{Candle, additive_mask};
use candle_core::{D, Module, Result, Tensor};
use candle_nn::{Embedding, Linear, ops};

pub fn embed(bert: &Bert, batch: &Batch) -> Result<Tensor> {
    let ((count, length), width) = (batch.tokens.dims2()?, bert.words.dim(1)?);
    let look_up =
        |table: &Tensor, rows: &Tensor| Embedding::new(table.clone(), width).forward(rows);
    let linear =
        |x: &Tensor, by: &Affine| Linear::new(by.weight.clone(), Some(by.bias.clone())).forward(x);
    let norm =
        |x: Tensor, by: &Affine| ops::layer_norm_slow(&x, &by.weight, &by.bias, bert.eps as f32);

    let words = look_up(&bert.words, &batch.tokens)?;
    let segments = look_up(&bert.segments, &batch.tokens.zeros_like()?)?;
    let positions = look_up(
        &bert.positions,
        &Tensor::arange(0, length as u32, words.device())?,
    )?;
    let mut x = norm((words + segments)?.broadcast_add(&positions)?, &bert.norm)?;
    let mask = additive_mask(&batch.keep.reshape((count, 1, 1, length))?)?;
    let head_width = width / bert.heads;
    for layer in &bert.layers {
        let by_heads = |by| {
            let y = linear(&x, by)?.reshape((count, length, bert.heads, head_width))?;
            y.transpose(1, 2)?.contiguous()
        };
        let scores = by_heads(&layer.query)?.matmul(&by_heads(&layer.key)?.t()?)?;
        let scores = (scores / (head_width as f64).sqrt())?.broadcast_add(&mask)?;
        let context = ops::softmax(&scores, D::Minus1)?.matmul(&by_heads(&layer.value)?)?;
        let context = context.transpose(1, 2)?.contiguous()?.flatten_from(2)?;
        x = norm((linear(&context, &layer.mix)? + x)?, &layer.mix_norm)?;
        let hidden = linear(&x, &layer.up)?.gelu_erf()?;
        x = norm((linear(&hidden, &layer.down)? + x)?, &layer.down_norm)?;
    }
    Candle.pool(&x, &batch.keep)
}
