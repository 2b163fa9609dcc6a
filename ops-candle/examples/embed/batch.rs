//! Sentences as tensors of tokens.

use crate::common::checkpoint::{Checkpoint, encode};
use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use candle_transformers::models::bert::Config;

/// Both are `[sentences, positions]`.
pub struct Batch {
    pub tokens: Tensor,
    /// 1 for a token, and 0 for the padding after a short sentence.
    pub keep: Tensor,
}

impl Batch {
    pub fn new(checkpoint: &Checkpoint<Config>, sentences: &[&str]) -> Result<Self> {
        Self::padded(&tokens(checkpoint, sentences)?)
    }

    /// Repeats each sentence's tokens: the first's to `length`, and each next one's to one fewer.
    pub fn stretched(
        checkpoint: &Checkpoint<Config>,
        sentences: &[&str],
        length: usize,
    ) -> Result<Self> {
        let length = length.min(checkpoint.config.max_position_embeddings);
        let mut rows = tokens(checkpoint, sentences)?;
        for (position, row) in rows.iter_mut().enumerate() {
            let length = length.saturating_sub(position).max(1);
            *row = row.iter().copied().cycle().take(length).collect();
        }
        Self::padded(&rows)
    }

    fn padded(rows: &[Vec<u32>]) -> Result<Self> {
        let length = rows.iter().map(Vec::len).max().unwrap_or(0);
        let cells = || {
            rows.iter()
                .flat_map(|row| (0..length).map(|position| row.get(position)))
        };
        let tokens = cells().map(|token| token.copied().unwrap_or(0)).collect();
        let keep = cells().map(|token| u8::from(token.is_some())).collect();
        Ok(Self {
            tokens: Tensor::from_vec(tokens, (rows.len(), length), &Device::Cpu)?,
            keep: Tensor::from_vec(keep, (rows.len(), length), &Device::Cpu)?,
        })
    }
}

fn tokens(checkpoint: &Checkpoint<Config>, sentences: &[&str]) -> Result<Vec<Vec<u32>>> {
    let config = &checkpoint.config;
    let tokens = |sentence: &&str| {
        let tokens = encode(&checkpoint.tokenizer, sentence, config.vocab_size)?;
        let (count, most) = (tokens.len(), config.max_position_embeddings);
        ensure!(
            count <= most,
            "a sentence has {count} tokens, but the model takes at most {most}"
        );
        Ok(tokens)
    };
    sentences.iter().map(tokens).collect()
}
