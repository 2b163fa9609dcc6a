//! BERT, with candle doing the look-ups and the matrix products, and [`Kernels`] the rest.

use crate::batch::Batch;
use crate::common::checkpoint::weight;
use crate::common::timing::matmul;
use anyhow::ensure;
use candle_core::{Result, Tensor};
use candle_transformers::models::bert::{Config, HiddenAct};
use std::collections::HashMap;

/// The work between the matrix products. Each may overwrite a tensor that it takes by value.
pub trait Kernels {
    /// `(x + bias) * scale`, as a contiguous tensor.
    fn add_and_scale(&self, x: &Tensor, bias: &Tensor, scale: f64) -> Result<Tensor>;
    /// Softmax along the last axis, over the positions that are kept.
    fn masked_softmax(&self, scores: Tensor, keep: &Tensor) -> Result<Tensor>;
    /// The layer norm of `x + bias + residual`.
    fn add_and_norm(
        &self,
        x: Tensor,
        bias: &Tensor,
        residual: &Tensor,
        norm: &Affine,
        eps: f64,
    ) -> Result<Tensor>;
    /// The GELU of `x + bias`.
    fn bias_gelu(&self, x: Tensor, bias: &Tensor) -> Result<Tensor>;
    /// From `[sentences, positions, width]`, the direction of the kept positions' mean.
    fn pool(&self, states: &Tensor, keep: &Tensor) -> Result<Tensor>;
}

/// The weights of a linear layer or of a norm.
pub struct Affine {
    pub weight: Tensor,
    pub bias: Tensor,
}

pub struct Layer {
    pub query: Affine,
    pub key: Affine,
    pub value: Affine,
    pub mix: Affine,
    pub mix_norm: Affine,
    pub up: Affine,
    pub down: Affine,
    pub down_norm: Affine,
}

pub struct Bert {
    pub words: Tensor,
    pub positions: Tensor,
    pub segments: Tensor,
    pub norm: Affine,
    pub layers: Vec<Layer>,
    pub heads: usize,
    pub eps: f64,
}

impl Bert {
    pub fn new(config: &Config, weights: &HashMap<String, Tensor>) -> anyhow::Result<Self> {
        let (width, inner, heads) = (
            config.hidden_size,
            config.intermediate_size,
            config.num_attention_heads,
        );
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "config.json: a hidden_size of {width} can't be split among {heads} heads"
        );
        ensure!(
            config.hidden_act == HiddenAct::Gelu,
            "config.json: hidden_act must be \"gelu\""
        );
        let table = |name, rows| {
            weight(
                weights,
                &format!("embeddings.{name}_embeddings.weight"),
                &[rows, width],
            )
        };
        let affine = |name: &str, shape: &[usize]| {
            anyhow::Ok(Affine {
                weight: weight(weights, &format!("{name}.weight"), shape)?,
                bias: weight(weights, &format!("{name}.bias"), &shape[..1])?,
            })
        };
        let layer = |number| {
            let part = |name, shape| affine(&format!("encoder.layer.{number}.{name}"), shape);
            let (vector, square) = ([width], [width, width]);
            let (up, down) = ([inner, width], [width, inner]);
            Ok(Layer {
                query: part("attention.self.query", &square)?,
                key: part("attention.self.key", &square)?,
                value: part("attention.self.value", &square)?,
                mix: part("attention.output.dense", &square)?,
                mix_norm: part("attention.output.LayerNorm", &vector)?,
                up: part("intermediate.dense", &up)?,
                down: part("output.dense", &down)?,
                down_norm: part("output.LayerNorm", &vector)?,
            })
        };
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            segments: table("token_type", config.type_vocab_size)?,
            norm: affine("embeddings.LayerNorm", &[width])?,
            layers: (0..config.num_hidden_layers)
                .map(layer)
                .collect::<anyhow::Result<_>>()?,
            heads,
            eps: config.layer_norm_eps,
        })
    }

    /// A unit vector for each sentence.
    pub fn embed(&self, kernels: &dyn Kernels, batch: &Batch) -> Result<Tensor> {
        let ((count, length), width) = (batch.tokens.dims2()?, self.words.dim(1)?);
        let words = self.words.index_select(&batch.tokens.flatten_all()?, 0)?;
        let words = words.reshape((count, length, width))?;
        let (segment, positions) = (self.segments.get(0)?, self.positions.narrow(0, 0, length)?);
        let x = kernels.add_and_norm(words, &segment, &positions, &self.norm, self.eps)?;
        // One matrix throughout, as each `reshape` costs candle's backward pass a copy.
        let mut x = x.reshape((count * length, width))?;
        let keep = batch.keep.reshape((count, 1, 1, length))?;
        let linear = |x: &Tensor, by: &Affine| matmul(x, &by.weight.t()?);
        for layer in &self.layers {
            let mixed = linear(&self.attend(kernels, layer, &x, &keep)?, &layer.mix)?;
            x = kernels.add_and_norm(mixed, &layer.mix.bias, &x, &layer.mix_norm, self.eps)?;
            let hidden = kernels.bias_gelu(linear(&x, &layer.up)?, &layer.up.bias)?;
            let down = linear(&hidden, &layer.down)?;
            x = kernels.add_and_norm(down, &layer.down.bias, &x, &layer.down_norm, self.eps)?;
        }
        kernels.pool(&x.reshape((count, length, width))?, &batch.keep)
    }

    fn attend(
        &self,
        kernels: &dyn Kernels,
        layer: &Layer,
        x: &Tensor,
        keep: &Tensor,
    ) -> Result<Tensor> {
        let (count, _, _, length) = keep.dims4()?;
        let (heads, width) = (self.heads, x.dim(1)? / self.heads);
        // The pass that adds the bias also puts each head's positions together.
        let project = |by: &Affine, scale| {
            let y = matmul(x, &by.weight.t()?)?;
            let y = y.reshape((count, length, heads, width))?.transpose(1, 2)?;
            kernels.add_and_scale(&y, &by.bias.reshape((heads, 1, width))?, scale)
        };
        let query = project(&layer.query, (width as f64).sqrt().recip())?;
        let scores = matmul(&query, &project(&layer.key, 1.0)?.t()?)?;
        let attention = kernels.masked_softmax(scores, keep)?;
        let context = matmul(&attention, &project(&layer.value, 1.0)?)?;
        context.transpose(1, 2)?.reshape(x.shape())
    }
}
