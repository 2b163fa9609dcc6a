//! Compiled kernels on disk, a file each, named by a hash of all that they depend on.
//!
//! A file is a checksum and then the cubin or the PTX, and appears whole by a rename, so there are no locks.
//! Anything that goes wrong is a miss, and so is a file that someone else could have written.

use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use std::{env, fs};

const VARIABLE: &str = "OPSMITH_CUDA_CACHE";
/// Far beyond any kernel.
const MAX_BYTES: u64 = 64 << 20;
/// The most that the folder's kernels hold in all. Those that were used longest ago go first.
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// Trimming reads the whole folder, so a process does it at its first kernel, and then once in so many bytes.
const BYTES_BETWEEN_TRIMS: u64 = 4 << 20;
const EXTENSION: &str = "kernel";
/// The settings that mean no cache, in any letter case.
const OFF: [&str; 5] = ["off", "0", "false", "no", "none"];

type Hash = [u8; 32];

static HAS_DEFAULT_FOLDER: AtomicBool = AtomicBool::new(true);
static BYTES_WRITTEN: AtomicU64 = AtomicU64::new(0);

/// From now on, kernels go to disk only if the environment names a folder.
pub fn keep_out_of_the_users_cache() {
    HAS_DEFAULT_FOLDER.store(false, Relaxed);
}

fn folder() -> Option<PathBuf> {
    match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value)
            if OFF
                .iter()
                .any(|off| value.to_string_lossy().trim().eq_ignore_ascii_case(off)) =>
        {
            None
        }
        // A quoted `~` has not been through a shell.
        Some(value) => match Path::new(&value).strip_prefix("~") {
            Ok(within) => Some(dirs::home_dir()?.join(within)),
            Err(_) => Some(value.into()),
        },
        None if HAS_DEFAULT_FOLDER.load(Relaxed) => {
            let folder = dirs::cache_dir()?.join("opsmith").join("cuda");
            // It may have been made under a lax umask. If it isn't ours, its files aren't read.
            #[cfg(unix)]
            let _ =
                fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
            Some(folder)
        }
        None => None,
    }
}

pub(super) struct Entry {
    folder: PathBuf,
    key: Hash,
}

impl Entry {
    /// The entry for a compilation, unless there is no cache.
    pub fn of(identity: &str) -> Option<Self> {
        Some(Self {
            folder: folder()?,
            key: Sha256::digest(identity).into(),
        })
    }

    fn path(&self) -> PathBuf {
        let name = self.key.map(|byte| format!("{byte:02x}")).concat();
        self.folder.join(name).with_extension(EXTENSION)
    }

    /// It covers the key, so that another entry's file fails it too.
    fn checksum(&self, cubin: &[u8]) -> Hash {
        Sha256::new_with_prefix(self.key)
            .chain_update(cubin)
            .finalize()
            .into()
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.path();
        // Opening a pipe would wait for ever.
        fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let file = fs::File::open(path).ok()?;
        file.metadata().ok().filter(is_private)?;
        let mut bytes = Vec::new();
        (&file).take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        // Its time says when it was last used. A cache that is read-only is never trimmed.
        let _ = file.set_modified(SystemTime::now());
        let (checksum, cubin) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    pub fn write(&self, cubin: &[u8]) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        // Only its owner can read or write such a file.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&self.checksum(cubin))?;
        file.write_all(cubin)?;
        file.persist(self.path())?;
        let bytes = cubin.len() as u64;
        let before = BYTES_WRITTEN.fetch_add(bytes, Relaxed);
        if before.next_multiple_of(BYTES_BETWEEN_TRIMS) < before + bytes {
            trim(&self.folder)?;
        }
        Ok(())
    }
}

/// Whether only this user can have written a file.
#[cfg(target_os = "linux")]
fn is_private(file: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.uid() == crate::host::process::effective_user() && file.mode() & 0o022 == 0
}

/// The only other system with CUDA is Windows, where a user's cache folder is private.
#[cfg(not(target_os = "linux"))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

/// Removes kernels beyond [`MAX_TOTAL_BYTES`]. Other files in the folder are not ours to count.
fn trim(folder: &Path) -> io::Result<()> {
    let is_hash = |stem: &str| {
        stem.len() == 2 * size_of::<Hash>() && stem.bytes().all(|digit| digit.is_ascii_hexdigit())
    };
    let kernel = |entry: fs::DirEntry| {
        let (path, file) = (entry.path(), entry.metadata().ok()?);
        let is_ours = path.extension()? == EXTENSION && is_hash(path.file_stem()?.to_str()?);
        is_ours.then_some((file.modified().ok()?, file.len(), path))
    };
    let mut kernels: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(kernel).collect();
    kernels.sort();
    let mut total = 0;
    for (_, bytes, path) in kernels.iter().rev() {
        total += bytes;
        if total > MAX_TOTAL_BYTES {
            // Another process may be removing it too.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
