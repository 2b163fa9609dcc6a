//! `--compare`: the differences and the speed against candle alone.

use crate::batch::Batch;
use crate::bert::{Bert, Kernels};
use crate::common::checkpoint::Checkpoint;
use crate::common::largest;
use crate::common::timing::{self, SIDES};
use crate::kernels::Opsmith;
use crate::rearranged::Candle;
use crate::train::{PAIRS, Trainer};
use crate::{composed, heap, products};
use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use std::collections::BTreeMap;

/// The tokens of each sentence in the batch that is timed.
const LENGTH: usize = 128;

pub fn inference(
    checkpoint: &Checkpoint<Config>,
    bert: &Bert,
    sentences: &[&str],
    runs: usize,
) -> Result<()> {
    let weights = VarBuilder::from_tensors(checkpoint.weights.clone(), DType::F32, &Device::Cpu);
    let baseline = BertModel::load(weights, &checkpoint.config)?;
    let embed = |side, batch: &Batch| match side {
        0 => {
            let states = baseline.forward(
                &batch.tokens,
                &batch.tokens.zeros_like()?,
                Some(&batch.keep),
            )?;
            Candle.pool(&states, &batch.keep)
        }
        1 => bert.embed(&Candle, batch),
        _ => bert.embed(&Opsmith, batch),
    };
    let timed = Batch::stretched(checkpoint, &PAIRS, LENGTH)?;
    let batches = [&Batch::new(checkpoint, sentences)?, &timed];
    let embed_all = |side| Tensor::cat(&[embed(side, batches[0])?, embed(side, batches[1])?], 0);
    let expected = embed_all(0)?;
    for (side, name) in SIDES.iter().enumerate().skip(1) {
        let difference = largest(&(embed_all(side)? - &expected)?)?;
        println!("{name}: the embeddings differ by {difference:.1e}");
    }
    let (count, length) = timed.tokens.dims2()?;
    let timings = timing::best_of(runs, |side| Ok(embed(side, &timed).map(drop)?))?;
    timing::print(&format!("{count} x {length} tokens"), timings);
    Ok(())
}

pub fn training(checkpoint: &Checkpoint<Config>, steps: usize) -> Result<()> {
    const NAMES: [&str; 3] = ["candle, composed", SIDES[1], SIDES[2]];
    let batch = Batch::stretched(checkpoint, &PAIRS, LENGTH)?;
    let (mut trainers, mut peaks, mut losses) = (Vec::new(), Vec::new(), Vec::new());
    let mut expected = None;
    for (side, name) in NAMES.iter().enumerate() {
        // The peak counts this side's weights and moments, and its first step.
        let (first, peak) = heap::peak_of(|| {
            let mut trainer = match side {
                0 => Trainer::with_candle(checkpoint, composed::embed),
                1 => Trainer::with_candle(checkpoint, |bert, batch| bert.embed(&Candle, batch)),
                _ => Trainer::with_opsmith(checkpoint),
            }?;
            anyhow::Ok((trainer.step(&batch)?, trainer))
        });
        let ((loss, store), trainer) = first?;
        let mut gradients = BTreeMap::new();
        for (name, variable) in &trainer.variables {
            gradients.extend(
                store
                    .get(variable)
                    .map(|gradient| (name.clone(), gradient.detach())),
            );
        }
        match &expected {
            None => expected = Some(gradients),
            Some(expected) => {
                let (count, difference) =
                    (expected.len(), gradient_difference(&gradients, expected)?);
                println!("{name}: the gradients of {count} variables differ by {difference:.1e}");
            }
        }
        trainers.push(trainer);
        peaks.push(peak as f64 / 1e6);
        losses.push(vec![loss]);
    }
    drop(expected);

    let products =
        products::of_a_step(&Bert::new(&checkpoint.config, &checkpoint.weights)?, &batch)?;
    let [timings @ .., products] = timing::best_of::<4>(steps, |side| {
        match trainers.get_mut(side) {
            Some(trainer) => losses[side].push(trainer.step(&batch)?.0),
            None => products::run(&products)?,
        }
        Ok(())
    })?;
    let (count, length) = batch.tokens.dims2()?;
    let title = format!("a step of {count} x {length} tokens");
    println!("\n{title:<28}   total ms  speed  in products  peak MB  share  loss");
    for side in 0..NAMES.len() {
        let total = timings[side].total;
        println!(
            "{:<28} {:>10.2} {:>5.2}x {:>11.0}% {:>8.0} {:>5.0}%  {:.5} to {:.5}",
            NAMES[side],
            total * 1e3,
            timings[0].total / total,
            100.0 * products.products / total,
            peaks[side],
            100.0 * peaks[side] / peaks[0],
            losses[side][0],
            losses[side][steps],
        );
    }
    Ok(())
}

/// The largest difference in any variable's gradient, as a share of that gradient's largest element.
fn gradient_difference(
    found: &BTreeMap<String, Tensor>,
    expected: &BTreeMap<String, Tensor>,
) -> Result<f32> {
    let mut shares = Vec::new();
    for (name, gradient) in expected {
        let found = found
            .get(name)
            .with_context(|| format!("`{name}` has no gradient"))?;
        // A key's bias moves all of a query's scores alike, so its gradient is 0 but for rounding.
        // It is held to the size of the query's.
        let size = largest(&expected[&name.replace("key.bias", "query.bias")])?;
        shares.push(largest(&(found - gradient)?)? / size);
    }
    Ok(largest(&Tensor::new(shares, &Device::Cpu)?)?)
}
