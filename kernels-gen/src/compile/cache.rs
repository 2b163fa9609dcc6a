//! The folder where programs are written and built, so that a second run builds nothing.

use crate::error::{Error, Result, cannot};
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Beyond this size, the builds are dropped before another program is added.
const MOST_BYTES: u64 = 4 << 30;

/// Only one run has it at a time.
pub struct Cache {
    folder: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn open() -> Result<Self> {
        let target = std::env::var_os("CARGO_TARGET_DIR").filter(|path| !path.is_empty());
        let parent = target
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("opsmith")))
            .ok_or_else(|| Error("there is no folder to build in: set CARGO_TARGET_DIR".into()))?;
        let folder = parent.join("kernels-gen");
        let folder = std::path::absolute(&folder).map_err(cannot("find", &folder))?;
        let mut builder = fs::DirBuilder::new();
        // What is built here is run.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&folder);
        created.map_err(cannot("create", &folder))?;
        let path = folder.join("lock");
        let file = File::create(&path).map_err(cannot("create", &path))?;
        let _lock = lock(file, &folder)?;
        Ok(Self { folder, _lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn target(&self) -> PathBuf {
        self.folder.join("target")
    }

    /// The name and the folder of the program that `identity` stands for.
    pub fn program(&self, identity: impl Hash) -> Result<(String, PathBuf)> {
        let name = format!("exported_{:016x}", digest(identity));
        let programs = self.folder.join("programs");
        let folder = programs.join(&name);
        if !folder.exists() && size(&self.folder) > MOST_BYTES {
            for old in [self.target(), programs].iter().filter(|old| old.exists()) {
                fs::remove_dir_all(old).map_err(cannot("remove", old))?;
            }
        }
        Ok((name, folder))
    }
}

pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn size(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| Some(entry.metadata().ok()?.len()))
        .sum()
}

/// Takes the lock that guards `folder`, and says so if that means waiting.
pub fn lock(file: File, folder: &Path) -> Result<File> {
    match file.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => {
            eprintln!("waiting for another kernels-gen in {}", folder.display());
            file.lock()
        }
        Err(TryLockError::Error(cause)) => Err(cause),
    }
    .map_err(cannot("lock", folder))?;
    Ok(file)
}

/// Tells whether it wrote. An unchanged file keeps its time, by which cargo knows that it is built.
pub fn write_if_changed(path: &Path, content: impl AsRef<[u8]>) -> Result<bool> {
    if fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(false);
    }
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, content));
    written.map(|()| true).map_err(cannot("write", path))
}
