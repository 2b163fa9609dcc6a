//! The matrix products of a training step, to time alone: most run inside candle's backward pass.

use crate::batch::Batch;
use crate::bert::Bert;
use crate::common::timing::matmul;
use candle_core::{DType, Result, Tensor};

/// The operands of each product of a step, in their layouts there.
pub fn of_a_step(bert: &Bert, batch: &Batch) -> Result<Vec<[Tensor; 2]>> {
    let ((count, length), width) = (batch.tokens.dims2()?, bert.words.dim(1)?);
    let ones = |shape: &[usize]| Tensor::ones(shape, DType::F32, bert.words.device());
    let heads = ones(&[count, bert.heads, length, width / bert.heads])?;
    let attention = ones(&[count, bert.heads, length, length])?;
    let mut products = Vec::new();
    for layer in &bert.layers {
        let mut forward = vec![
            [heads.clone(), heads.t()?],
            [attention.clone(), heads.clone()],
        ];
        for by in [
            &layer.query,
            &layer.key,
            &layer.value,
            &layer.mix,
            &layer.up,
            &layer.down,
        ] {
            forward.push([ones(&[count * length, by.weight.dim(1)?])?, by.weight.t()?]);
        }
        for [a, b] in forward {
            let dy = a.matmul(&b)?;
            products.extend([[dy.clone(), b.t()?], [a.t()?, dy], [a, b]]);
        }
    }
    Ok(products)
}

pub fn run(products: &[[Tensor; 2]]) -> Result<()> {
    products
        .iter()
        .try_for_each(|[a, b]| matmul(a, b).map(drop))
}
