//! `--compare`: the differences and the speed against candle alone.

use crate::common::largest;
use crate::common::timing::{self, SIDES};
use crate::kernels::Opsmith;
use crate::llama::{Kernels, Llama};
use crate::rearranged::Candle;
use crate::{Next, greedy};
use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{self as theirs, Config};
use std::collections::HashMap;

/// The tokens of the prompt that is timed.
const LONG: usize = 512;

pub fn print(
    config: &Config,
    weights: HashMap<String, Tensor>,
    llama: &Llama,
    prompt: &[u32],
    count: usize,
    runs: usize,
) -> Result<()> {
    let length = LONG.min(config.max_position_embeddings - count);
    let long: Vec<_> = prompt.iter().copied().cycle().take(length).collect();
    let capacity = length.max(prompt.len()) + count;

    // It panics on a missing weight, which `Llama::new` has ruled out.
    let baseline = theirs::Llama::load(
        VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu),
        config,
    )?;
    let empty = theirs::Cache::new(true, DType::F32, config, &Device::Cpu)?;
    let start = |side: usize| -> Result<Box<Next>> {
        let kernels: &dyn Kernels = match side {
            0 => {
                let (baseline, mut cache, mut seen) = (&baseline, empty.clone(), 0);
                return Ok(Box::new(move |tokens| {
                    let batch = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
                    seen += tokens.len();
                    baseline.forward(&batch, seen - tokens.len(), &mut cache)
                }));
            }
            1 => &Candle,
            _ => &Opsmith,
        };
        let mut session = llama.start(kernels, capacity)?;
        Ok(Box::new(move |tokens| session.next(tokens)))
    };

    let (mut texts, mut logits, mut sessions) = (Vec::new(), Vec::new(), Vec::new());
    for side in 0..SIDES.len() {
        let mut text = Vec::new();
        greedy(config, &mut *start(side)?, prompt, count, |token| {
            text.push(token);
            Ok(())
        })?;
        texts.push(text);
        let mut session = start(side)?;
        logits.push(session(&long)?);
        sessions.push(session);
    }
    for side in 1..SIDES.len() {
        let same = texts[side]
            .iter()
            .zip(&texts[0])
            .take_while(|(a, b)| a == b)
            .count();
        let difference = largest(&(&logits[side] - &logits[0])?)?;
        println!(
            "{}: {same} of {} greedy tokens are the same, and after {length} tokens the logits differ by {difference:.1e}",
            SIDES[side],
            texts[0].len(),
        );
    }

    let timings = timing::best_of(runs, |side| Ok(start(side)?(&long).map(drop)?))?;
    timing::print(&format!("a prompt of {length} tokens"), timings);
    let timings = timing::best_of(count, |side| Ok(sessions[side](&long[..1]).map(drop)?))?;
    timing::print("one more token", timings);
    Ok(())
}
