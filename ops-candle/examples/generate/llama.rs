//! Llama, with candle doing the look-up and the matrix products, and [`Kernels`] the rest.

use crate::common::checkpoint::weight;
use crate::common::timing::matmul;
use anyhow::ensure;
use candle_core::{DType, Device, Result, Tensor};
use candle_transformers::models::llama::Config;
use std::collections::HashMap;

/// The work between the matrix products. Each may overwrite a tensor that it takes by value.
pub trait Kernels {
    fn rms_norm(&self, x: &Tensor, weight: &Tensor, eps: f64) -> Result<Tensor>;
    /// Adds `x` to the residual stream, and gives the stream's norm.
    fn add_and_norm(
        &self,
        x: Tensor,
        stream: &mut Tensor,
        weight: &Tensor,
        eps: f64,
    ) -> Result<Tensor>;
    fn rope(&self, x: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor>;
    /// Softmax of scaled scores, in which each query sees the keys up to its own position.
    fn causal_softmax(&self, scores: Tensor, queries: &Queries, scale: f64) -> Result<Tensor>;
    /// `silu(gate) * x`.
    fn silu_gate(&self, gate: Tensor, x: &Tensor) -> Result<Tensor>;
}

/// What every layer needs to know of the new tokens.
pub struct Queries {
    /// A column of u32.
    pub positions: Tensor,
    /// For kernels that want the positions as a mask, to build it once.
    pub mask: std::cell::OnceCell<Tensor>,
    cos: Tensor,
    sin: Tensor,
}

/// Each matrix is transposed, ready for a product.
struct Layer {
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mix: Tensor,
    mix_norm: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    /// The next layer's first norm, or the model's last.
    down_norm: Tensor,
}

pub struct Llama {
    words: Tensor,
    first_norm: Tensor,
    layers: Vec<Layer>,
    logits: Tensor,
    config: Config,
}

impl Llama {
    pub fn new(config: &Config, weights: &HashMap<String, Tensor>) -> anyhow::Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let (heads, groups) = (config.num_attention_heads, config.num_key_value_heads);
        ensure!(
            width > 0
                && width.is_multiple_of(heads.saturating_mul(2))
                && heads.is_multiple_of(groups),
            "config.json: a hidden_size of {width} can't be split among {heads} heads of an even width, in {groups} groups"
        );
        ensure!(
            config.rope_scaling.is_none(),
            "config.json: this example has no rope_scaling"
        );
        ensure!(
            !weights.keys().any(|name| name.ends_with(".bias")),
            "model.safetensors has biases, which this example's Llama lacks"
        );
        let matrix = |name: &str, rows, columns| {
            anyhow::Ok(weight(weights, &format!("{name}.weight"), &[rows, columns])?.t()?)
        };
        let norm = |name: &str| weight(weights, &format!("model.{name}.weight"), &[width]);
        let norm_before = |number| match number == config.num_hidden_layers {
            true => norm("norm"),
            false => norm(&format!("layers.{number}.input_layernorm")),
        };
        let layer = |number| {
            let part = |name, rows, columns| {
                matrix(&format!("model.layers.{number}.{name}_proj"), rows, columns)
            };
            Ok(Layer {
                query: part("self_attn.q", width, width)?,
                key: part("self_attn.k", width / heads * groups, width)?,
                value: part("self_attn.v", width / heads * groups, width)?,
                mix: part("self_attn.o", width, width)?,
                mix_norm: norm(&format!("layers.{number}.post_attention_layernorm"))?,
                gate: part("mlp.gate", inner, width)?,
                up: part("mlp.up", inner, width)?,
                down: part("mlp.down", width, inner)?,
                down_norm: norm_before(number + 1)?,
            })
        };
        let words = matrix("model.embed_tokens", config.vocab_size, width)?;
        Ok(Self {
            words: words.t()?,
            first_norm: norm_before(0)?,
            layers: (0..config.num_hidden_layers)
                .map(layer)
                .collect::<anyhow::Result<_>>()?,
            logits: match config.tie_word_embeddings {
                true => words,
                false => matrix("lm_head", config.vocab_size, width)?,
            },
            config: config.clone(),
        })
    }

    fn head_width(&self) -> usize {
        self.config.hidden_size / self.config.num_attention_heads
    }

    /// Begins a text of at most `capacity` tokens.
    pub fn start<'a>(&'a self, kernels: &'a dyn Kernels, capacity: usize) -> Result<Session<'a>> {
        let shape = (self.config.num_key_value_heads, capacity, self.head_width());
        let room = || Tensor::zeros(shape, DType::F32, &Device::Cpu);
        Ok(Session {
            llama: self,
            kernels,
            caches: self
                .layers
                .iter()
                .map(|_| Ok([room()?, room()?]))
                .collect::<Result<_>>()?,
            length: 0,
        })
    }

    fn queries(&self, start: usize, count: usize) -> Result<Queries> {
        let positions =
            Tensor::arange(start as u32, (start + count) as u32, &Device::Cpu)?.unsqueeze(1)?;
        let half = self.head_width() / 2;
        let frequency = |pair| {
            self.config
                .rope_theta
                .powf(pair as f32 / half as f32)
                .recip()
        };
        let frequencies = Tensor::from_iter((0..half).map(frequency), &Device::Cpu)?;
        let angles = positions
            .to_dtype(DType::F32)?
            .broadcast_mul(&frequencies)?;
        Ok(Queries {
            positions,
            mask: Default::default(),
            cos: angles.cos()?,
            sin: angles.sin()?,
        })
    }
}

/// One text.
pub struct Session<'a> {
    llama: &'a Llama,
    kernels: &'a dyn Kernels,
    /// Each layer's keys and values, as `[groups, capacity, head width]`.
    caches: Vec<[Tensor; 2]>,
    length: usize,
}

impl Session<'_> {
    /// Appends `tokens`, and gives the logits of the one after them.
    pub fn next(&mut self, tokens: &[u32]) -> Result<Tensor> {
        let (llama, kernels, eps) = (self.llama, self.kernels, self.llama.config.rms_norm_eps);
        let queries = llama.queries(self.length, tokens.len())?;
        let mut stream = llama
            .words
            .index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?;
        let mut x = kernels.rms_norm(&stream, &llama.first_norm, eps)?;
        for (layer, cache) in llama.layers.iter().zip(&self.caches) {
            let mixed = matmul(&self.attend(layer, cache, &x, &queries)?, &layer.mix)?;
            x = kernels.add_and_norm(mixed, &mut stream, &layer.mix_norm, eps)?;
            let hidden = kernels.silu_gate(matmul(&x, &layer.gate)?, &matmul(&x, &layer.up)?)?;
            x = kernels.add_and_norm(
                matmul(&hidden, &layer.down)?,
                &mut stream,
                &layer.down_norm,
                eps,
            )?;
        }
        self.length += tokens.len();
        matmul(&x.narrow(0, tokens.len() - 1, 1)?, &llama.logits)
    }

    fn attend(
        &self,
        layer: &Layer,
        cache: &[Tensor; 2],
        x: &Tensor,
        queries: &Queries,
    ) -> Result<Tensor> {
        let (count, width) = (x.dim(0)?, self.llama.head_width());
        let (groups, seen) = (self.llama.config.num_key_value_heads, self.length + count);
        let project = |by| {
            matmul(x, by)?
                .reshape((1, count, (), width))?
                .transpose(1, 2)
        };
        let rotated = |by| self.kernels.rope(&project(by)?, &queries.cos, &queries.sin);
        let append = |cache: &Tensor, new: Tensor| {
            cache.slice_set(&new.contiguous()?.squeeze(0)?, 1, self.length)?;
            cache.narrow(1, 0, seen)
        };
        let keys = append(&cache[0], rotated(&layer.key)?)?;
        let values = append(&cache[1], project(&layer.value)?)?;
        // The heads that share their keys are stacked as one matrix, so no key is copied.
        let stacked = rotated(&layer.query)?.reshape((groups, (), width))?;
        let scores = matmul(&stacked, &keys.t()?)?.reshape(((), count, seen))?;
        let attention =
            self.kernels
                .causal_softmax(scores, queries, (width as f64).sqrt().recip())?;
        let context = matmul(&attention.reshape((groups, (), seen))?, &values)?;
        context
            .reshape(((), count, width))?
            .transpose(0, 1)?
            .reshape(x.shape())
    }
}
