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

/// The line of `ops.toml` that lists these files of the repository.
pub fn sources<S: AsRef<str>>(paths: &[S]) -> String {
    let paths: Vec<_> = paths.iter().map(|path| repository(path.as_ref())).collect();
    format!("sources = {paths:?}\n")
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

    fn output(&self, args: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernels-gen"));
        command
            .args(args.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap()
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
        noted.split_once("error: ").unwrap().1.trim_end().into()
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

    /// The kernels of the manifest in `kernels`.
    pub fn kernels(&self) -> Vec<Value> {
        let manifest: Value = serde_json::from_str(&self.read("kernels/manifest.json")).unwrap();
        manifest["kernels"].as_array().unwrap().clone()
    }
}
