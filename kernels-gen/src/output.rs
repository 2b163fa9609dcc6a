//! Brings `out` up to date, completely or not at all.
//!
//! A kernel's first line names its own path, and only a file that does so is replaced or removed.
//! So no path is ever taken from a manifest, and a copy under another name is the user's.
//!
//! The manifest is taken away before any kernel changes, and put in place last. A run that is killed
//! then leaves none, rather than one that lists the wrong files.

use crate::error::{Error, Result, cannot};
use crate::{compile, manifest};
use opsmith_lang::back::export::Target;
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// What the name of a run's folder for staging starts with.
const STAGING: &str = ".kernels-gen-";

/// Keeps other runs out of `out`. Unless it only reads, it also clears away what killed ones left.
pub fn lock(out: &Path, only_reads: bool) -> Result<Option<fs::File>> {
    if !only_reads {
        fs::create_dir_all(out).map_err(cannot("create", out))?;
    } else if !out.exists() {
        return Ok(None);
    }
    // Only Unix can lock the folder itself, which leaves no file behind.
    let file = match cfg!(unix) {
        true => fs::File::open(out),
        false => fs::File::create(out.join(".kernels-gen.lock")),
    };
    let lock = compile::lock(file.map_err(cannot("lock", out))?, out)?;
    let entries = fs::read_dir(out).map_err(cannot("read", out))?.flatten();
    for entry in entries.filter(|entry| !only_reads && is_staging(entry)) {
        fs::remove_dir_all(entry.path()).map_err(cannot("remove", &entry.path()))?;
    }
    Ok(Some(lock))
}

/// Whether it is a folder with such a name that holds only what a run puts there.
fn is_staging(entry: &fs::DirEntry) -> bool {
    let is_staged = |file: fs::DirEntry| {
        let path = file.path();
        path.extension()
            .is_some_and(|end| end == "old" || end == "new")
    };
    entry.file_name().to_string_lossy().starts_with(STAGING)
        && entry.file_type().is_ok_and(|kind| kind.is_dir())
        && fs::read_dir(entry.path()).is_ok_and(|files| files.flatten().all(is_staged))
}

/// The first line of the kernel at `path`. Later releases must go on recognising it.
pub fn header(path: &str) -> String {
    format!("// kernels-gen wrote this file as {path}, and will replace or remove it.\n")
}

/// One file's step from what is there to what should be.
struct Change {
    /// Within `out`.
    path: String,
    exists: bool,
    text: Option<String>,
}

pub struct Changes<'a> {
    out: &'a Path,
    /// Removals come first, since a name may differ from its successor's only in letter case.
    changes: Vec<Change>,
}

impl<'a> Changes<'a> {
    /// Compares `out` with the files that it should have, and writes nothing.
    pub fn plan(out: &'a Path, files: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let mut kernels = own_kernels(out)?;
        let mut writes = Vec::new();
        for (path, text) in files {
            let existing = match kernels.remove(&path) {
                Some(bytes) => Some(bytes),
                None if kernels
                    .keys()
                    .any(|own| own.to_lowercase() == path.to_lowercase())
                    && is_own_in_other_case(out, &path) =>
                {
                    None
                }
                None => other_file(out, &path)?,
            };
            if existing.as_deref() != Some(text.as_bytes()) {
                writes.push(Change {
                    path,
                    exists: existing.is_some(),
                    text: Some(text),
                });
            }
        }
        let removals = kernels.into_keys().map(|path| Change {
            path,
            exists: true,
            text: None,
        });
        Ok(Self {
            out,
            changes: removals.chain(writes).collect(),
        })
    }

    pub fn removes_any(&self) -> bool {
        self.changes.iter().any(|change| change.text.is_none())
    }

    /// A line for each file that isn't as it should be.
    pub fn describe(&self) -> Vec<String> {
        let line = |change: &Change| {
            let state = match (change.exists, &change.text) {
                (false, _) => "missing",
                (true, Some(_)) => "changed",
                (true, None) => "unwanted",
            };
            format!("  {state}: {}", self.out.join(&change.path).display())
        };
        self.changes.iter().map(line).collect()
    }

    /// Makes the changes, and counts the files written and removed.
    pub fn apply(self) -> Result<(usize, usize)> {
        let out = self.out;
        let staging = tempfile::Builder::new()
            .prefix(STAGING)
            .tempdir_in(out)
            .map_err(cannot("write in", out))?;
        // All that takes space is done first, so that what is left is renaming.
        let (manifest, set_aside) = (
            out.join(manifest::NAME),
            staging.path().join("manifest.old"),
        );
        let mut moves = Vec::new();
        moves.extend(
            manifest
                .exists()
                .then(|| (manifest.clone(), set_aside.clone())),
        );
        for (number, change) in self.changes.iter().enumerate() {
            let (path, staged) = (out.join(&change.path), |what| {
                staging.path().join(format!("{number}.{what}"))
            });
            if change.exists && path != manifest {
                moves.push((path.clone(), staged("old")));
            }
            if let Some(text) = &change.text {
                fs::write(staged("new"), text).map_err(cannot("write", &path))?;
                moves.push((staged("new"), path));
            }
        }
        // A manifest that changes is the last of the changes.
        if moves.last().is_none_or(|last| last.1 != manifest) {
            moves.push((set_aside, manifest));
        }
        let outcome = rename_all(&moves, staging.path());
        for (folder, _) in self
            .changes
            .iter()
            .filter_map(|change| change.path.split_once('/'))
        {
            // This fails, as it should, if the folder holds anything.
            let _ = fs::remove_dir(out.join(folder));
        }
        if let Err((error, is_undone)) = outcome {
            if is_undone {
                return Err(error);
            }
            return Err(Error(format!(
                "{error}; some earlier files couldn't be put back, and are in {}",
                staging.keep().display()
            )));
        }
        let written = self
            .changes
            .iter()
            .filter(|change| change.text.is_some())
            .count();
        Ok((written, self.changes.len() - written))
    }
}

/// Renames every file, or else puts them back and says whether that worked.
fn rename_all(moves: &[(PathBuf, PathBuf)], staging: &Path) -> Result<(), (Error, bool)> {
    for (done, (from, to)) in moves.iter().enumerate() {
        let folder = to.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(cause) = folder.and_then(|()| fs::rename(from, to)) {
            // This stops at a failure, so that the manifest comes back only with all of its files.
            let mut undone = moves[..done].iter().rev();
            let is_undone = undone.all(|(from, to)| fs::rename(to, from).is_ok());
            let path = if to.starts_with(staging) { from } else { to };
            return Err((cannot("change", path)(cause), is_undone));
        }
    }
    Ok(())
}

/// The kernels that an earlier run wrote, by their paths within `out`.
fn own_kernels(out: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut kernels = BTreeMap::new();
    for target in Target::ALL {
        let folder = out.join(target.name());
        if !kind_of(&folder)?.is_some_and(|kind| kind.is_dir()) {
            continue;
        }
        for entry in fs::read_dir(&folder).map_err(cannot("read", &folder))? {
            let file = entry.map_err(cannot("read", &folder))?.path();
            let path = format!(
                "{target}/{}",
                file.file_name().unwrap_or_default().to_string_lossy()
            );
            if file.extension() == Some(target.extension().as_ref())
                && kind_of(&file)?.is_some_and(|kind| kind.is_file())
            {
                let bytes = read(&file)?;
                if bytes.starts_with(header(&path).as_bytes()) {
                    kernels.insert(path, bytes);
                }
            }
        }
    }
    Ok(kernels)
}

/// Whether `path` leads to a kernel of another letter case, as it does on some file systems.
fn is_own_in_other_case(out: &Path, path: &str) -> bool {
    let first_line = |bytes: Vec<u8>| {
        String::from_utf8_lossy(&bytes)
            .lines()
            .next()
            .map(str::to_lowercase)
    };
    read(&out.join(path)).ok().and_then(first_line) == first_line(header(path).into())
}

/// What is at a path that holds no kernel of ours, if that may be replaced.
fn other_file(out: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let refuse = |path: &Path, reason: &str| {
        Err(Error(format!(
            "{} is in the way, and {reason}: move it, or choose another `out`",
            path.display()
        )))
    };
    if let Some((folder, _)) = path.split_once('/') {
        let folder = out.join(folder);
        if kind_of(&folder)?.is_some_and(|kind| !kind.is_dir()) {
            return refuse(&folder, "it is a link or a file rather than a folder");
        }
    }
    let file = out.join(path);
    match kind_of(&file)? {
        None => Ok(None),
        Some(kind) if kind.is_file() && path == manifest::NAME => {
            let bytes = read(&file)?;
            manifest::objection(&bytes).map_or(Ok(Some(bytes)), |reason| refuse(&file, &reason))
        }
        Some(_) => refuse(&file, "kernels-gen didn't write it"),
    }
}

/// What is at a path, without following a link there.
fn kind_of(path: &Path) -> Result<Option<fs::FileType>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata.file_type())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cannot("read", path)(cause)),
    }
}

/// A file as it was written, before a checkout or an editor changed its line ends or marked its start.
fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(cannot("read", path))?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .into())
}
