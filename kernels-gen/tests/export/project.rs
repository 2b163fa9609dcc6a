//! A folder to run the command in.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub struct Project(tempfile::TempDir);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A project whose sources are copies of these files of the repository, which then have no crate.
pub fn with_copies(paths: &[&str], config: &str) -> Project {
    let names: Vec<_> = (paths.iter())
        .map(|path| path.rsplit('/').next().unwrap())
        .collect();
    let project = Project::new(&format!("sources = {names:?}\n{config}"));
    for (path, name) in paths.iter().zip(names) {
        project.write(name, fs::read(repository(path)).unwrap());
    }
    project
}

/// A project that exports the op `f` of these sources.
pub fn with_files(files: &[(&str, &str)]) -> Project {
    let paths: Vec<_> = files.iter().map(|file| file.0).collect();
    let project = Project::new(&format!(
        "sources = {paths:?}\nops = ['f']\ntargets = ['cuda']"
    ));
    for (path, content) in files {
        project.write(path, content);
    }
    project
}

impl Project {
    pub fn new(config: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("ops.toml", config);
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// The projects share their builds.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernels-gen"));
        command
            .args(args.split_whitespace())
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TERM_COLOR", "never")
            .env("OPSMITH_PATH", repository("").canonicalize().unwrap());
        command
    }

    fn output(&self, args: &str) -> Output {
        self.command(args).output().unwrap()
    }

    /// Only the notes of a run, without cargo's progress.
    #[track_caller]
    pub fn notes(&self, args: &str) -> String {
        let noted = self.run(args).1;
        let lines = noted.split_inclusive('\n');
        lines.filter(|line| line.starts_with("note: ")).collect()
    }

    /// The constants in an op's CUDA source, of those that are asked about.
    #[track_caller]
    pub fn constants_in(&self, op: &str, constants: &[&'static str]) -> Vec<&'static str> {
        let source = self.run(&format!("show {op} --target cuda")).0;
        let is_there = |constant: &&str| source.contains(&format!("= {constant}f;"));
        constants.iter().copied().filter(is_there).collect()
    }

    /// Runs the command, which must succeed, and gives what it printed and what it noted.
    #[track_caller]
    pub fn run(&self, args: &str) -> (String, String) {
        let output = self.output(args);
        let [printed, noted] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{noted}");
        (printed, noted)
    }

    /// Runs the command, which must fail without a panic and change nothing, and gives the error.
    #[track_caller]
    pub fn fail(&self, args: &str) -> String {
        let (before, output) = (self.files(""), self.output(args));
        let noted = String::from_utf8(output.stderr).unwrap();
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "{}: {noted}",
            output.status
        );
        assert!(
            self.files("") == before,
            "a failed run changed files: {noted}"
        );
        let error = &noted[noted.find("error").unwrap()..];
        error.trim_start_matches("error: ").trim_end().into()
    }

    /// Every file and link below a folder, with its content.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let (root, mut files) = (self.path(folder), BTreeMap::new());
        let mut pending = vec![root.clone()];
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let path = entry.path();
                if entry.file_type().unwrap().is_dir() {
                    pending.push(path);
                } else {
                    let name = path
                        .strip_prefix(&root)
                        .unwrap()
                        .to_str()
                        .unwrap()
                        .replace('\\', "/");
                    files.insert(name, fs::read(path).unwrap_or_default());
                }
            }
        }
        files
    }

    /// The files in `kernels`, as one line.
    pub fn written(&self) -> String {
        self.files("kernels")
            .into_keys()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The one in `kernels`.
    pub fn manifest(&self) -> Value {
        serde_json::from_str(&self.read("kernels/manifest.json")).unwrap()
    }

    /// Its elementwise kernels.
    pub fn kernels(&self) -> Vec<Value> {
        self.manifest()["kernels"].as_array().unwrap().clone()
    }
}
