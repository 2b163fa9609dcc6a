//! Writes opsmith's ops out as standalone kernels, as `ops.toml` asks. See `docs/export.md`.

#![forbid(unsafe_code)]

mod config;
mod error;
mod manifest;
mod output;
mod selection;
mod sources;

use clap::{Parser, Subcommand};
use config::Config;
use error::{Error, Result, cannot};
use opsmith_lang::DType;
use opsmith_lang::back::export::Target;
use output::Changes;
use selection::Choice;
use sources::Sources;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const DEFAULT_CONFIG: &str = "ops.toml";

/// Writes standalone CUDA, WGSL and Metal kernels, and their manifest, as ops.toml asks.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The file to read, in place of ./ops.toml
    #[arg(long, global = true, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Write nothing, and fail if the files aren't up to date
    #[arg(long)]
    check: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the ops that would be written
    List {
        /// Print every op that could be, the standard ones too
        #[arg(long)]
        all: bool,
    },
    /// Print one kernel
    Show {
        /// An op, or its gradient, as in `gelu` or `gelu_backward`
        op: String,
        /// cuda, wgsl or msl
        #[arg(long, value_parser = config::target)]
        target: Target,
        /// One for each type parameter [default: the first of `dtypes` that suits]
        #[arg(long, value_parser = config::dtype, value_delimiter = ',')]
        dtype: Vec<DType>,
    },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // Parsing is recursive, and needs more stack than a main thread has.
    let thread = std::thread::Builder::new().stack_size(sources::STACK_BYTES);
    let outcome = match thread.spawn(|| run(arguments)) {
        Ok(worker) => worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Err(Error(format!("can't start a thread: {cause}"))),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(
    Arguments {
        config,
        check,
        command,
    }: Arguments,
) -> Result<()> {
    if check && command.is_some() {
        return Err(Error(
            "`--check` goes alone, without `list` or `show`".into(),
        ));
    }
    let config = match (config, Path::new(DEFAULT_CONFIG)) {
        (Some(path), _) => Config::read(&path)?,
        (None, path) if path.exists() => Config::read(path)?,
        // The standard ops can be listed and shown anywhere.
        (None, path) if command.is_some() => Config::empty(path),
        (None, path) => {
            return Err(Error(format!(
                "there is no {} here: write one, or give `--config PATH`",
                path.display()
            )));
        }
    };
    let mut sources = Sources::read(&config)?;
    let text = match command {
        None => generate(&config, &mut sources, check)?,
        Some(Command::List { all }) => list(&config, &sources, all)?,
        Some(Command::Show { op, target, dtype }) => {
            Choice::named(&sources, &op)?.show(&mut sources, &config, target, &dtype)?
        }
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(cannot("write to", Path::new("standard output"))(cause))
        }
        _ => Ok(()),
    }
}

fn generate(config: &Config, sources: &mut Sources, check: bool) -> Result<String> {
    let selection = selection::select(config, sources)?;
    for (reason, names) in &selection.left_out {
        eprintln!("note: left out, because {reason}: {}", names.join(", "));
    }
    let (out, count) = (config.out.display(), selection.files.len());
    let manifest = manifest::text(&selection.files);
    let files = selection
        .files
        .into_iter()
        .map(|file| (file.path, file.kernel.source));
    let changes = Changes::plan(
        &config.out,
        files.chain([(manifest::NAME.into(), manifest)]),
    )?;
    let kernels = format!("{count} kernel{}", if count == 1 { "" } else { "s" });
    match changes.describe() {
        lines if lines.is_empty() => Ok(format!("{out} is up to date, with {kernels}\n")),
        lines if check => Err(Error(format!(
            "{out} is stale: run kernels-gen\n{}",
            lines.join("\n")
        ))),
        _ => {
            let (written, removed) = changes.apply()?;
            Ok(format!(
                "{out} has {kernels} ({written} files written, {removed} removed)\n"
            ))
        }
    }
}

fn list(config: &Config, sources: &Sources, all: bool) -> Result<String> {
    let choices = if all {
        [sources.declared(), sources.standard()]
            .concat()
            .into_iter()
            .map(Choice::value)
            .collect()
    } else {
        selection::choices(config, sources)?
    };
    Ok(choices
        .iter()
        .map(|choice| choice.describe(sources) + "\n")
        .collect())
}
