//! Writes opsmith's ops out as standalone kernels, as `ops.toml` asks. See `docs/export.md`.

#![forbid(unsafe_code)]

mod catalog;
mod compile;
mod config;
mod error;
mod manifest;
mod output;
mod selection;
mod spelling;

use catalog::Catalog;
use clap::{Parser, Subcommand};
use config::Config;
use error::{Error, Result, cannot};
use opsmith_lang::DType;
use opsmith_lang::back::export::Target;
use output::Changes;
use selection::Choice;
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
    run(Arguments::parse()).map_or_else(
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
    let catalog = Catalog::read(&config)?;
    let text = match command {
        None => generate(&config, &catalog, check)?,
        Some(Command::List { all }) => list(&config, &catalog, all)?,
        Some(Command::Show { op, target, dtype }) => {
            Choice::named(&catalog, &op)?.show(&catalog, &config, target, &dtype)?
        }
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(cannot("write to", Path::new("standard output"))(cause))
        }
        _ => Ok(()),
    }
}

fn generate(config: &Config, catalog: &Catalog, check: bool) -> Result<String> {
    let selection = selection::select(config, catalog)?;
    for (reason, names) in &selection.left_out {
        eprintln!("note: left out, because {reason}: {}", names.join(", "));
    }
    let (out, count) = (config.out.display(), selection.files.len());
    let manifest = manifest::text(&selection.files);
    let files = selection
        .files
        .into_iter()
        .map(|file| (file.path, file.kernel.source));
    let _lock = output::lock(&config.out, check)?;
    let changes = Changes::plan(
        &config.out,
        files.chain([(manifest::NAME.into(), manifest)]),
    )?;
    if config.ops.is_none() {
        report_sources_without_ops(config, catalog, changes.removes_any())?;
    }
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

/// A source may be there only for its constants or modules. One that has neither has lost its ops.
fn report_sources_without_ops(
    config: &Config,
    catalog: &Catalog,
    removes_kernels: bool,
) -> Result<()> {
    for source in catalog.sources_without_ops() {
        let cause = format!(
            "{} declares no op, outside functions and `cfg`s that are off",
            source.written.display()
        );
        let mut words = source.text.split_whitespace();
        if removes_kernels && !words.any(|word| ["const", "static", "mod"].contains(&word)) {
            let message = format!(
                "{cause}, and kernels would be removed: put `#[op]` on a function, or take it out of `sources`"
            );
            return Err(config.text.error(source.named_at, message));
        }
        eprintln!("note: {cause}");
    }
    Ok(())
}

fn list(config: &Config, catalog: &Catalog, all: bool) -> Result<String> {
    let choices = if all {
        [catalog.declared(), catalog.standard()]
            .concat()
            .into_iter()
            .map(Choice::value)
            .collect()
    } else {
        selection::choices(config, catalog)?
    };
    Ok(choices
        .iter()
        .map(|choice| choice.describe(catalog) + "\n")
        .collect())
}
