//! Continues a prompt with a Llama whose kernels are declared with opsmith.
//!
//! `cargo run --release --example generate -- --help`

#![forbid(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod kernels;
mod llama;
mod rearranged;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_transformers::models::llama::{Config, LlamaConfig, LlamaEosToks};
use common::checkpoint::{Checkpoint, encode};
use kernels::Opsmith;
use llama::Llama;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

const REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Continues a prompt with SmolLM2-135M-Instruct, always by the likeliest token.
#[derive(argh::FromArgs)]
struct Arguments {
    /// a folder with the model, in place of a download
    #[argh(option, arg_name = "DIR")]
    model: Option<PathBuf>,
    /// print the speed and the differences against candle alone
    #[argh(switch)]
    compare: bool,
    /// the most tokens to add (default 64)
    #[argh(option, default = "NonZeroUsize::new(64).unwrap()")]
    tokens: NonZeroUsize,
    /// how many runs of the long prompt to time (default 8)
    #[argh(option, default = "NonZeroUsize::new(8).unwrap()")]
    runs: NonZeroUsize,
    /// the text to continue
    #[argh(positional, default = "\"The sky is blue because\".into()")]
    prompt: String,
}

fn main() -> ExitCode {
    common::exit_code(run(argh::from_env()))
}

fn run(arguments: Arguments) -> Result<()> {
    let Checkpoint::<LlamaConfig> {
        config,
        tokenizer,
        weights,
    } = Checkpoint::open(arguments.model.as_deref(), REPOSITORY, "llama")?;
    let config = config.into_config(false);
    let llama = Llama::new(&config, &weights)?;
    let prompt = encode(&tokenizer, &arguments.prompt, config.vocab_size)?;
    let (count, most) = (arguments.tokens.get(), config.max_position_embeddings);
    ensure!(
        prompt.len().saturating_add(count) <= most,
        "the model takes at most {most} tokens, but the prompt has {} and --tokens is {count}",
        prompt.len()
    );
    if arguments.compare {
        return compare::print(
            &config,
            weights,
            &llama,
            &prompt,
            count,
            arguments.runs.get(),
        );
    }

    let mut session = llama.start(&Opsmith, prompt.len() + count)?;
    let (mut text, mut out) = (tokenizer.decode_stream(true), std::io::stdout());
    let mut show = |token| {
        let piece = text.step(token).map_err(anyhow::Error::from_boxed)?;
        write!(out, "{}", piece.unwrap_or_default())?;
        Ok(out.flush()?)
    };
    prompt.iter().copied().try_for_each(&mut show)?;
    greedy(
        &config,
        &mut |tokens| session.next(tokens),
        &prompt,
        count,
        show,
    )?;
    Ok(writeln!(out)?)
}

/// Takes the tokens that follow those it has had, and gives the logits of the next.
type Next<'a> = dyn FnMut(&[u32]) -> candle_core::Result<Tensor> + 'a;

/// Gives `found` the likeliest token, up to `count` times or until one ends the text.
fn greedy(
    config: &Config,
    next: &mut Next,
    prompt: &[u32],
    count: usize,
    mut found: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    let ends = match &config.eos_token_id {
        Some(LlamaEosToks::Single(token)) => std::slice::from_ref(token),
        Some(LlamaEosToks::Multiple(tokens)) => tokens,
        None => &[],
    };
    let mut unseen = prompt.to_vec();
    for _ in 0..count {
        let token = next(&unseen)?.flatten_all()?.argmax(0)?.to_scalar()?;
        found(token)?;
        if ends.contains(&token) {
            break;
        }
        unseen = vec![token];
    }
    Ok(())
}
