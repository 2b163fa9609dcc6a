//! Cubins on disk, a file each, named by a hash of all that they depend on.
//!
//! A file is a checksum and then the cubin, and appears whole by a rename, so there are no locks.
//! Anything that goes wrong is a miss.

use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs};

const VARIABLE: &str = "OPSMITH_CUDA_CACHE";
/// Far beyond any kernel.
const MAX_BYTES: u64 = 64 << 20;

type Hash = [u8; 32];

static HAS_DEFAULT_FOLDER: AtomicBool = AtomicBool::new(true);

/// From now on, kernels go to disk only if the environment names a folder.
pub fn keep_out_of_the_users_cache() {
    HAS_DEFAULT_FOLDER.store(false, Relaxed);
}

fn folder() -> Option<PathBuf> {
    match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => (value != "off").then(|| value.into()),
        None if HAS_DEFAULT_FOLDER.load(Relaxed) => {
            Some(dirs::cache_dir()?.join("opsmith").join("cuda"))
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
        self.folder.join(name).with_extension("kernel")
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
        let metadata = fs::metadata(&path).ok()?;
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return None;
        }
        let bytes = fs::read(path).ok()?;
        let (checksum, cubin) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    pub fn write(&self, cubin: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&self.checksum(cubin))?;
        file.write_all(cubin)?;
        file.persist(self.path())?;
        Ok(())
    }
}
