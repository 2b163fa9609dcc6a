//! Fine-tuning: each English sentence of a batch should be nearest to its own German one.

use crate::batch::Batch;
use crate::bert::Bert;
use crate::common::checkpoint::Checkpoint;
use crate::kernels::Opsmith;
use anyhow::Result;
use candle_core::backprop::GradStore;
use candle_core::{Tensor, Var};
use candle_nn::{Optimizer, ParamsAdamW};
use candle_transformers::models::bert::Config;
use opsmith_candle::ops;
use std::collections::BTreeMap;

/// Eight sentences, and then their translations.
pub const PAIRS: [&str; 16] = [
    "The dog is waiting at the door.",
    "She reads a story every evening.",
    "Our train leaves at eight.",
    "The trees lose their leaves in autumn.",
    "I would like some cheese and eggs.",
    "He forgot his keys again.",
    "The children are swimming in the lake.",
    "This road is closed because of snow.",
    "Der Hund wartet an der Tür.",
    "Sie liest jeden Abend eine Geschichte.",
    "Unser Zug fährt um acht ab.",
    "Die Bäume verlieren im Herbst ihre Blätter.",
    "Ich hätte gern etwas Käse und Eier.",
    "Er hat wieder seine Schlüssel vergessen.",
    "Die Kinder schwimmen im See.",
    "Diese Straße ist wegen Schnee gesperrt.",
];

/// Cosines lie within 1 of 0, which is too narrow for logits.
const LOGIT_SCALE: f64 = 20.0;
const LEARNING_RATE: f64 = 2e-5;

type Embed = fn(&Bert, &Batch) -> candle_core::Result<Tensor>;
type CrossEntropy = fn(&Tensor, &Tensor) -> candle_core::Result<Tensor>;
type Update = Box<dyn FnMut(&GradStore) -> candle_core::Result<()>>;

/// A copy of the model, and one way to train it.
pub struct Trainer {
    pub variables: BTreeMap<String, Var>,
    bert: Bert,
    embed: Embed,
    cross_entropy: CrossEntropy,
    update: Update,
}

impl Trainer {
    pub fn with_opsmith(checkpoint: &Checkpoint<Config>) -> Result<Self> {
        let embed: Embed = |bert, batch| bert.embed(&Opsmith, batch);
        Self::new::<ops::AdamW>(checkpoint, embed, ops::cross_entropy)
    }

    pub fn with_candle(checkpoint: &Checkpoint<Config>, embed: Embed) -> Result<Self> {
        Self::new::<candle_nn::AdamW>(checkpoint, embed, candle_nn::loss::cross_entropy)
    }

    fn new<AdamW: Optimizer<Config = ParamsAdamW> + 'static>(
        checkpoint: &Checkpoint<Config>,
        embed: Embed,
        cross_entropy: CrossEntropy,
    ) -> Result<Self> {
        let mut variables = BTreeMap::new();
        for (name, weight) in &checkpoint.weights {
            if name.starts_with("embeddings.") || name.starts_with("encoder.") {
                variables.insert(name.clone(), Var::from_tensor(weight)?);
            }
        }
        let weights = variables
            .iter()
            .map(|(name, var)| (name.clone(), var.as_tensor().clone()));
        let params = ParamsAdamW {
            lr: LEARNING_RATE,
            ..ParamsAdamW::default()
        };
        let mut optimiser = AdamW::new(variables.values().cloned().collect(), params)?;
        Ok(Self {
            bert: Bert::new(&checkpoint.config, &weights.collect())?,
            variables,
            embed,
            cross_entropy,
            update: Box::new(move |gradients| optimiser.step(gradients)),
        })
    }

    /// Takes a step, and gives the loss and the gradients from before it.
    pub fn step(&mut self, batch: &Batch) -> Result<(f32, GradStore)> {
        let embeddings = (self.embed)(&self.bert, batch)?;
        let pairs = embeddings.dim(0)? / 2;
        let (english, german) = (
            embeddings.narrow(0, 0, pairs)?,
            embeddings.narrow(0, pairs, pairs)?,
        );
        let logits = (english.matmul(&german.t()?)? * LOGIT_SCALE)?;
        let loss =
            (self.cross_entropy)(&logits, &Tensor::arange(0, pairs as u32, logits.device())?)?;
        let gradients = loss.backward()?;
        (self.update)(&gradients)?;
        Ok((loss.to_scalar()?, gradients))
    }
}

pub fn fine_tune(checkpoint: &Checkpoint<Config>, steps: usize) -> Result<()> {
    let batch = Batch::new(checkpoint, &PAIRS)?;
    let mut trainer = Trainer::with_opsmith(checkpoint)?;
    for step in 1..=steps {
        println!("step {step}: loss {:.5}", trainer.step(&batch)?.0);
    }
    Ok(())
}
