//! Runs cargo, showing its progress and rustc's errors.

use super::cache::Cache;
use crate::error::{Error, Result};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Cargo, in the user's folder, whose configuration and toolchain then apply.
fn command(folder: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(folder).stdin(Stdio::null());
    command
}

fn missing(cause: io::Error) -> Error {
    Error(format!(
        "can't run cargo, which compiles the `sources`: {cause}"
    ))
}

/// What a command prints.
pub fn output(folder: &Path, args: &[&str]) -> Result<String> {
    let output = command(folder).args(args).stderr(Stdio::inherit()).output();
    match output.map_err(missing)? {
        output if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        _ => Err(Error(format!(
            "`cargo {}` failed in {}",
            args[0],
            folder.display()
        ))),
    }
}

/// Runs a command that builds for this machine, and gives what it reports. In errors, each of the
/// `copies` is named as the file that it was made from.
pub fn build(
    cache: &Cache,
    folder: &Path,
    args: &[&str],
    copies: &[(PathBuf, PathBuf)],
) -> Result<Vec<Message>> {
    let version = output(folder, &["--version", "--verbose"])?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    let mut child = command(folder)
        .args(args)
        .args(host.map(|host| format!("--target={host}")))
        .arg("--message-format=json")
        // By the environment, so that a kernels-gen in a build script gets a cache of its own.
        .env("CARGO_TARGET_DIR", cache.target())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(missing)?;
    let stdout = BufReader::new(child.stdout.take().expect("it is piped"));
    let mut messages = Vec::new();
    for message in Message::parse_stream(stdout) {
        match message.map_err(missing)? {
            Message::CompilerMessage(said) if said.message.level != DiagnosticLevel::Warning => {
                let rename = |text: String, (copy, original): &(PathBuf, PathBuf)| {
                    text.replace(&*copy.to_string_lossy(), &original.to_string_lossy())
                };
                let text = said.message.rendered.unwrap_or_default();
                eprint!("{}", copies.iter().fold(text, rename));
            }
            other => messages.push(other),
        }
    }
    match child.wait().map_err(missing)?.success() {
        true => Ok(messages),
        false => Err(Error(
            "cargo couldn't build the `sources`, for the reasons above".into(),
        )),
    }
}
