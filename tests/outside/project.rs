//! Writes a crate that depends on this checkout, and runs cargo in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Project {
    name: &'static str,
}

pub struct Output {
    pub succeeded: bool,
    pub text: String,
}

pub fn run(command: &mut Command) -> Output {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    Output {
        succeeded: output.status.success(),
        text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    }
}

impl Output {
    #[track_caller]
    pub fn assert_failed_with(&self, test: &str, phrases: &[&str]) {
        let report = self
            .text
            .split("---- ")
            .find(|report| report.starts_with(&format!("{test} stdout")));
        let report = report.unwrap_or_else(|| panic!("`{test}` didn't fail:\n{}", self.text));
        assert!(
            phrases.iter().all(|phrase| report.contains(phrase)),
            "expected {phrases:?} in:\n{report}"
        );
    }
}

impl Project {
    /// A crate with these files, which knows opsmith as `dependency`.
    pub fn new(name: &'static str, dependency: &str, files: &[(&str, &str)]) -> Self {
        let project = Self { name };
        let default = if cfg!(feature = "cuda") {
            "\"cuda\""
        } else {
            ""
        };
        let manifest = format!(
            "[workspace]\n[package]\nname = {name:?}\nedition = \"2021\"\n\
             [features]\ndefault = [{default}]\ncuda = [\"{dependency}/cuda\"]\n\
             [dependencies]\n{dependency} = {{ package = \"opsmith\", path = {CHECKOUT:?} }}\n\
             [profile.dev]\ndebug = false\nincremental = false\n"
        );
        let lock = fs::read_to_string(Path::new(CHECKOUT).join("Cargo.lock")).unwrap();
        for (path, text) in files
            .iter()
            .copied()
            .chain([("Cargo.toml", &*manifest), ("Cargo.lock", &*lock)])
        {
            let path = project.folder().join(path);
            // An unchanged file keeps its time, so that cargo needn't build again.
            if fs::read_to_string(&path).ok().as_deref() != Some(text) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
        project
    }

    pub fn folder(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("outside")
            .join(self.name)
    }

    /// Runs a command of cargo's in this test's own profile. The projects share their builds.
    pub fn cargo(&self, args: &[&str], variables: &[(&str, &str)]) -> Output {
        let mut command = Command::new(env!("CARGO"));
        command
            .args(args)
            .args((!cfg!(debug_assertions)).then_some("--release"))
            .arg("--offline")
            .current_dir(self.folder());
        run(command
            .env("CARGO_TARGET_DIR", self.target())
            .env("RUST_BACKTRACE", "0")
            .envs(variables.iter().copied()))
    }

    /// Builds the crate's programs, and gives the folder that they are in.
    pub fn build(&self) -> PathBuf {
        let output = self.cargo(&["build"], &[]);
        assert!(output.succeeded, "{}", output.text);
        self.target().join(if cfg!(debug_assertions) {
            "debug"
        } else {
            "release"
        })
    }

    fn target(&self) -> PathBuf {
        self.folder().with_file_name("target")
    }
}
