//! The opsmith for sources whose crate has none.

use super::cache::{Cache, write_if_changed};
use crate::error::{Error, Result, cannot};
use std::path::PathBuf;
use toml::{Table, Value};

include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

const OVERRIDE: &str = "OPSMITH_PATH";

/// The folder of an opsmith, and the `[patch]` table that leads to its other crates.
pub fn opsmith(cache: &Cache) -> Result<(PathBuf, Table)> {
    if let Some(path) = std::env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        let path = PathBuf::from(path);
        let found = path.join("Cargo.toml").metadata();
        let absolute = found.and_then(|_| std::path::absolute(&path));
        let folder = absolute.map_err(cannot("find the opsmith of OPSMITH_PATH in", &path))?;
        return Ok((folder, Table::new()));
    }
    if FILES.is_empty() {
        return Err(Error(format!(
            "this kernels-gen was built without opsmith's source beside it: set {OVERRIDE} to a checkout of opsmith"
        )));
    }
    let folder = cache.folder().join("opsmith");
    let mut is_packaged = true;
    for &(name, content) in FILES {
        let path = folder.join(name);
        if !name.ends_with("Cargo.toml") {
            write_if_changed(&path, content)?;
            continue;
        }
        let manifest = library_only(content);
        is_packaged &= !manifest.contains_key("workspace");
        write_if_changed(&path, manifest.to_string())?;
    }
    // A package names the others by version alone.
    let patch = |(name, place): &(&str, &str)| {
        let path = folder.join(place).display().to_string();
        (name.to_string(), toml::toml!(path = path).into())
    };
    let patches: Table = CRATES[1..].iter().map(patch).collect();
    let patches = is_packaged.then(|| ("crates-io".into(), Value::from(patches)));
    Ok((folder, patches.into_iter().collect()))
}

/// A manifest without the targets and the members that aren't bundled.
fn library_only(manifest: &[u8]) -> Table {
    let mut manifest: Table = toml::from_slice(manifest).expect("cargo has read it");
    for key in ["test", "example", "bench", "dev-dependencies"] {
        manifest.remove(key);
    }
    if let Some(Value::Table(workspace)) = manifest.get_mut("workspace") {
        workspace.remove("members");
    }
    manifest
}
