//! Embeds sentences with a BERT whose kernels are declared with opsmith, or fine-tunes it.
//!
//! `cargo run --release --example embed -- --help`

#![deny(unsafe_code)]

mod batch;
mod bert;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod composed;
#[allow(unsafe_code)]
mod heap;
mod kernels;
mod products;
mod rearranged;
mod train;

use anyhow::Result;
use batch::Batch;
use bert::Bert;
use candle_transformers::models::bert::Config;
use common::checkpoint::Checkpoint;
use kernels::Opsmith;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

const REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";

const SENTENCES: [&str; 4] = [
    "The cat sleeps on the warm windowsill.",
    "A kitten is napping in the sun.",
    "Interest rates rose again in March.",
    "The central bank made borrowing dearer.",
];

/// Embeds sentences with all-MiniLM-L6-v2, and prints how alike they are.
#[derive(argh::FromArgs)]
struct Arguments {
    /// a folder with the model, in place of a download
    #[argh(option, arg_name = "DIR")]
    model: Option<PathBuf>,
    /// fine-tune the model to match English sentences with German ones
    #[argh(switch)]
    train: bool,
    /// print the speed and the differences against candle alone
    #[argh(switch)]
    compare: bool,
    /// how many steps to train for, or runs to time (default 8)
    #[argh(option, default = "NonZeroUsize::new(8).unwrap()")]
    steps: NonZeroUsize,
    /// the sentences to embed
    #[argh(positional)]
    sentences: Vec<String>,
}

fn main() -> ExitCode {
    common::exit_code(run(argh::from_env()))
}

fn run(arguments: Arguments) -> Result<()> {
    anyhow::ensure!(
        !arguments.train || arguments.sentences.is_empty(),
        "--train has sentences of its own: leave yours out"
    );
    let checkpoint = Checkpoint::open(arguments.model.as_deref(), REPOSITORY, "bert")?;
    let bert = Bert::new(&checkpoint.config, &checkpoint.weights)?;
    let mut sentences: Vec<_> = arguments.sentences.iter().map(String::as_str).collect();
    if sentences.is_empty() {
        sentences = SENTENCES.into();
    }
    let steps = arguments.steps.get();
    match (arguments.train, arguments.compare) {
        (false, false) => print_similarities(&checkpoint, &bert, &sentences),
        (false, true) => compare::inference(&checkpoint, &bert, &sentences, steps),
        (true, false) => train::fine_tune(&checkpoint, steps),
        (true, true) => compare::training(&checkpoint, steps),
    }
}

fn print_similarities(
    checkpoint: &Checkpoint<Config>,
    bert: &Bert,
    sentences: &[&str],
) -> Result<()> {
    let embeddings = bert.embed(&Opsmith, &Batch::new(checkpoint, sentences)?)?;
    let cosines = embeddings.matmul(&embeddings.t()?)?.to_vec2::<f32>()?;
    println!(
        "The cosines between embeddings of {} numbers:",
        embeddings.dim(1)?
    );
    for (sentence, row) in sentences.iter().zip(cosines) {
        row.iter().for_each(|cosine| print!("{cosine:6.2}"));
        println!("  {sentence}");
    }
    Ok(())
}
