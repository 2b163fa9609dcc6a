//! Writes, builds and asks the small program that lists the sources' ops and prints their kernels.

use super::cache::{Cache, digest, write_if_changed};
use super::package::{Package, root_of, table_at};
use super::{Source, bundled, cargo, loose};
use crate::error::{Error, Result, cannot};
use cargo_metadata::{Message, Target};
use opsmith::__private::export::{Listing, PROTOCOL, Request};
use opsmith_lang::back::export::Kernel;
use serde::de::DeserializeOwned;
use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};
use toml::Table;

/// What a program is built from.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Target(&'s Package, &'s Target),
    Loose(Option<&'s Package>, &'s [&'s Source]),
}

pub struct Program {
    executable: PathBuf,
    /// The name of the crate that has the sources' ops.
    pub crate_name: String,
    /// The user's name for that crate, where it is built under another.
    pub target_name: Option<String>,
    /// The folder that rustc's relative paths start from.
    folder: PathBuf,
    copies: Vec<(PathBuf, PathBuf)>,
}

impl Program {
    pub fn build(cache: &Cache, subject: Subject, features: &[String]) -> Result<Self> {
        let (package, roots) = match subject {
            Subject::Target(package, target) => (Some(package), vec![root_of(target)]),
            Subject::Loose(package, sources) => {
                let paths = sources.iter().map(|source| source.path.clone());
                (package, paths.collect())
            }
        };
        let is_loose = matches!(subject, Subject::Loose(..));
        let (name, folder) = cache.program((roots, is_loose, features))?;
        let mut program = Self {
            executable: PathBuf::new(),
            crate_name: name.clone(),
            target_name: None,
            folder,
            copies: Vec::new(),
        };
        program.write(cache, subject, package, features)?;

        let manifest = program.folder.join("Cargo.toml").display().to_string();
        let (features, bin) = (features.join(","), format!("{name}_main"));
        let args = [
            "build",
            "--manifest-path",
            &manifest,
            "--bin",
            &bin,
            "--features",
            &features,
        ];
        let here = package.map_or(&program.folder, |package| &package.folder);
        for message in cargo::build(cache, here, &args, &program.copies)? {
            if let Message::CompilerArtifact(artifact) = message
                && artifact.target.name == bin
            {
                program.executable = artifact.executable.unwrap_or_default().into();
            }
        }
        Ok(program)
    }

    fn write(
        &mut self,
        cache: &Cache,
        subject: Subject,
        package: Option<&Package>,
        features: &[String],
    ) -> Result<()> {
        let name = self.crate_name.clone();
        let ((opsmith_key, mut opsmith), patches, lock) = match package {
            Some(package) => (
                package.opsmith().expect("other packages aren't kept"),
                package.patches()?,
                package.workspace.join("Cargo.lock"),
            ),
            None => {
                let (folder, patches) = bundled::opsmith(cache)?;
                let path = folder.display().to_string();
                let dependency = ("opsmith".into(), toml::toml!(path = path));
                (dependency, patches, folder.join("Cargo.lock"))
            }
        };
        let opsmith_name = opsmith_key.replace('-', "_");
        let is_for_development = match subject {
            Subject::Target(_, target) => {
                target.is_example() || target.is_test() || target.is_bench()
            }
            Subject::Loose(..) => false,
        };
        let mut manifest = package.map_or_else(Table::new, |package| {
            package.surroundings(is_for_development)
        });
        let (mut edition, mut script) = ("2024", None);
        let root = match subject {
            Subject::Target(package, target) if package.library() == Some(target) => {
                self.crate_name = target.name.replace('-', "_");
                None
            }
            // Nothing can depend on a program, so its source is built as a library.
            Subject::Target(package, target) => {
                edition = target.edition.as_str();
                self.target_name = Some(target.name.replace('-', "_"));
                script = Some(replayed_script(cache, package, features)?);
                Some(root_of(target))
            }
            Subject::Loose(_, sources) => {
                let written = loose::write(sources, &self.folder, &opsmith_name)?;
                self.copies = written.copies;
                Some(written.root)
            }
        };

        let (bin, has_script) = (format!("{name}_main"), script.is_some());
        manifest.extend(toml::toml! {
            patch = patches
            [workspace]
            resolver = "3"
            [package]
            name = name
            edition = edition
            build = has_script
            [[bin]]
            name = bin
            path = "main.rs"
            [lints.rust]
            unused = "allow"
            unexpected_cfgs = "allow"
            [profile.dev]
            debug = false
            incremental = false
        });
        if let Some(root) = root {
            let path = root.display().to_string();
            manifest.insert("lib".into(), toml::toml!(path = path).into());
        }
        opsmith.insert("features".into(), vec!["export"].into());
        opsmith.insert("default-features".into(), false.into());
        let dependencies = table_at(&mut manifest, &["dependencies"]);
        dependencies.insert(opsmith_key, opsmith.into());
        dependencies.insert("serde_json".into(), "1".into());
        let main = include_str!("program_main.rs.in")
            .replace("{sources}", &self.crate_name)
            .replace("{opsmith}", &opsmith_name)
            .replace("{protocol}", &PROTOCOL.to_string());
        write_if_changed(&self.folder.join("Cargo.toml"), manifest.to_string())?;
        write_if_changed(&self.folder.join("main.rs"), main)?;
        if let Some(script) = script {
            write_if_changed(&self.folder.join("build.rs"), script)?;
        }
        // Cargo edits the program's lock file, so a second copy tells when the user's has changed.
        if let Ok(lock) = fs::read(lock)
            && write_if_changed(&self.folder.join("original.lock"), &lock)?
        {
            write_if_changed(&self.folder.join("Cargo.lock"), lock)?;
        }
        Ok(())
    }

    /// The user's file that rustc means by a path.
    pub fn original(&self, path: &str) -> PathBuf {
        let path = self.folder.join(path);
        let copy = self.copies.iter().find(|copy| copy.0 == path);
        copy.map_or_else(
            || path.canonicalize().unwrap_or(path),
            |copy| copy.1.clone(),
        )
    }

    /// Every file that rustc read for it, from cargo's list in the form of a makefile's rule.
    pub fn files(&self) -> Result<HashSet<PathBuf>> {
        let path = self.executable.with_extension("d");
        let rule = fs::read_to_string(&path).map_err(cannot("read", &path))?;
        let rule = rule.replace("\\ ", "\0");
        let files = rule.split_whitespace().skip(1);
        Ok(files
            .map(|file| self.original(&file.replace('\0', " ")))
            .collect())
    }

    pub fn list(&self) -> Result<Vec<Listing>> {
        parse(&self.ask(&question(None))?)
    }

    /// The last answer is kept, since a debug build takes seconds to print a thousand kernels.
    pub fn print(&self, requests: &[Request]) -> Result<Vec<Result<Kernel, String>>> {
        let question = question(Some(requests));
        let built = self.executable.metadata().and_then(|file| file.modified());
        let built = built.map_err(cannot("read", &self.executable))?;
        let key = digest((built, &question)).to_le_bytes();
        let path = self.folder.join("answer");
        let kept = fs::read(&path).unwrap_or_default();
        if let Some(Ok(kernels)) = kept.strip_prefix(&key).map(parse) {
            return Ok(kernels);
        }
        let answer = self.ask(&question)?;
        write_if_changed(&path, [&key, &answer[..]].concat())?;
        parse(&answer)
    }

    fn ask(&self, question: &[u8]) -> Result<Vec<u8>> {
        let failed = cannot("run", &self.executable);
        let mut child = Command::new(&self.executable)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(&failed)?;
        // If it has stopped, its own message says why.
        let _ = child.stdin.take().expect("it is piped").write_all(question);
        match child.wait_with_output().map_err(&failed)? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(Error(format!(
                "the program built from the `sources` failed, with {}",
                output.status
            ))),
        }
    }
}

fn question(requests: Option<&[Request]>) -> Vec<u8> {
    serde_json::to_vec(&requests).expect("plain data is always JSON")
}

fn parse<T: DeserializeOwned>(answer: &[u8]) -> Result<T> {
    serde_json::from_slice(answer).map_err(|cause| {
        Error(format!(
            "the program built from the `sources` gave a bad answer: {cause}"
        ))
    })
}

/// A build script that gives a crate the environment and the `cfg`s that the package's targets get.
fn replayed_script(cache: &Cache, package: &Package, features: &[String]) -> Result<String> {
    let (metadata, folder) = (&package.metadata, package.folder.display());
    let mut lines = vec![
        "rerun-if-changed=build.rs".to_string(),
        format!("rustc-env=CARGO_MANIFEST_DIR={folder}"),
        format!("rustc-env=CARGO_PKG_NAME={}", metadata.name),
        format!("rustc-env=CARGO_PKG_VERSION={}", metadata.version),
        format!(
            "rustc-env=CARGO_TARGET_TMPDIR={}",
            env::temp_dir().display()
        ),
    ];
    let programs = metadata.targets.iter().filter(|target| target.is_bin());
    lines.extend(programs.map(|bin| format!("rustc-env=CARGO_BIN_EXE_{0}={0}", bin.name)));
    if metadata.targets.iter().any(Target::is_custom_build) {
        let args = [
            "check",
            "--package",
            &metadata.id.repr,
            "--features",
            &features.join(","),
        ];
        for message in cargo::build(cache, &package.folder, &args, &[])? {
            if let Message::BuildScriptExecuted(run) = message
                && run.package_id == metadata.id
            {
                lines.push(format!("rustc-env=OUT_DIR={}", run.out_dir));
                lines.extend(run.cfgs.iter().map(|cfg| format!("rustc-cfg={cfg}")));
                let variables = run.env.iter();
                lines.extend(variables.map(|(name, value)| format!("rustc-env={name}={value}")));
            }
        }
    }
    let text: String = lines.iter().map(|line| format!("cargo:{line}\n")).collect();
    Ok(format!(
        "fn main() {{\n    print!(\"{{}}\", {text:?});\n}}\n"
    ))
}
