//! Bundles the source of the opsmith that kernels-gen is built from, for files that have no crate.
//!
//! A path to it would not do: cargo deletes the checkout of a git URL after a month.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use walkdir::WalkDir;

/// Each crate, and its folder in the repository.
const CRATES: [(&str, &str); 4] = [
    ("opsmith", ""),
    ("opsmith-lang", "ops-lang/"),
    ("opsmith-macros", "ops-macros/"),
    ("opsmith-runtime", "ops-runtime/"),
];

/// What a build of a crate reads.
const PARTS: [&str; 5] = [
    "Cargo.toml",
    "Cargo.lock",
    "README.md",
    "docs/language.md",
    "src",
];

/// Where a crate is: in the repository, or beside this one as cargo unpacks and vendors packages.
fn locate(parent: &Path, name: &str, folder: &str) -> Option<PathBuf> {
    let places = match parent.join("ops-lang").is_dir() {
        true => vec![folder.into()],
        false => vec![format!("{name}-{}", env!("CARGO_PKG_VERSION")), name.into()],
    };
    let mut places = places.iter().map(|place| parent.join(place));
    places.find(|place| place.join("Cargo.toml").is_file())
}

fn main() -> Result<(), Box<dyn Error>> {
    let own = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let parent = own.parent().unwrap_or(&own);
    let located = CRATES.map(|(name, folder)| Some((locate(parent, name, folder)?, folder)));
    let crates: Option<Vec<_>> = located.into_iter().collect();
    let mut files = String::new();
    println!("cargo::rerun-if-changed=build.rs");
    for (root, folder) in crates.unwrap_or_default() {
        let parts = PARTS.map(|part| root.join(part));
        for part in parts.iter().filter(|part| part.exists()) {
            println!("cargo::rerun-if-changed={}", part.display());
            for entry in WalkDir::new(part).sort_by_file_name() {
                let path = entry?.into_path();
                if path.is_file() {
                    let name = format!("{folder}{}", path.strip_prefix(&root)?.display());
                    writeln!(files, "({name:?}, include_bytes!({path:?})),")?;
                }
            }
        }
    }
    let text = format!(
        "const CRATES: [(&str, &str); 4] = {CRATES:?};\nconst FILES: &[(&str, &[u8])] = &[{files}];"
    );
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("bundled.rs"),
        text,
    )?)
}
