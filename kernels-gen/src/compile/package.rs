//! The user's cargo packages: which one a file is in, and what a program needs to build as it does.

use super::cargo;
use crate::error::{Error, Result, cannot};
use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Target};
use std::fs;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// A package that is opsmith, or depends on it.
pub struct Package {
    pub metadata: cargo_metadata::Package,
    pub folder: PathBuf,
    pub workspace: PathBuf,
}

/// The manifest of the package that a file is in, unless that can't have opsmith.
pub fn manifest_of(file: &Path) -> Option<PathBuf> {
    let paths = file.ancestors().map(|folder| folder.join("Cargo.toml"));
    let manifests: Vec<_> = paths
        .filter_map(|path| Some((fs::read_to_string(&path).ok()?, path)))
        .collect();
    let has_opsmith = manifests.iter().any(|(text, _)| text.contains("opsmith"));
    manifests
        .into_iter()
        .next()
        .filter(|_| has_opsmith)
        .map(|nearest| nearest.1)
}

impl Package {
    pub fn read(manifest: &Path) -> Result<Option<Self>> {
        let folder = manifest.parent().unwrap_or(manifest);
        let json = cargo::output(folder, &["metadata", "--no-deps", "--format-version=1"])?;
        let metadata = MetadataCommand::parse(json)
            .map_err(|cause| Error(format!("can't read what `cargo metadata` gave: {cause}")))?;
        let is_it = |package: &cargo_metadata::Package| {
            let path = package.manifest_path.canonicalize();
            path.is_ok_and(|path| path == manifest)
        };
        let package = metadata.packages.into_iter().find(is_it).map(|own| Self {
            metadata: own,
            folder: folder.into(),
            workspace: metadata.workspace_root.into(),
        });
        Ok(package.filter(|package| package.opsmith().is_some()))
    }

    /// The name that it knows opsmith by, and that dependency.
    pub fn opsmith(&self) -> Option<(String, Table)> {
        if self.metadata.name == "opsmith" {
            return Some(self.as_dependency());
        }
        let mut dependencies = self.metadata.dependencies.iter();
        let (name, mut table) = entry(dependencies.find(|each| each.name == "opsmith")?);
        table.remove("features");
        Some((name, table))
    }

    /// Its library, if another crate can link that.
    pub fn library(&self) -> Option<&Target> {
        let is_linkable = |target: &&Target| target.is_lib() || target.is_rlib();
        self.metadata.targets.iter().find(is_linkable)
    }

    /// Whether this process was started by its build script, which the library is waiting for.
    pub fn is_being_built(&self) -> bool {
        let built = std::env::var_os("CARGO_MANIFEST_DIR").map(fs::canonicalize);
        // Of the two, cargo gives only the first to a program that it runs or tests.
        built.is_some_and(|built| built.is_ok_and(|built| built == self.folder))
            && std::env::var_os("NUM_JOBS").is_some()
    }

    /// The targets that a file could be part of, the likeliest first.
    pub fn targets_for(&self, file: &Path) -> Vec<&Target> {
        let targets = self.metadata.targets.iter();
        let targets = targets.filter(|target| !target.is_custom_build() && !target.is_proc_macro());
        if let Some(target) = targets.clone().find(|target| root_of(target) == file) {
            return vec![target];
        }
        let is_around = |target: &&Target| {
            let root = root_of(target);
            (root.ends_with("main.rs") || root.ends_with("lib.rs")) && is_beside(file, target)
        };
        let mut around: Vec<_> = targets.filter(is_around).collect();
        around.sort_by_key(|target| std::cmp::Reverse(target.src_path.iter().count()));
        // A library can reach a file anywhere by `#[path]`.
        let library = self.library().filter(|_| !self.is_being_built());
        around.extend(library.filter(|library| !around.contains(library)));
        around
    }

    pub fn as_dependency(&self) -> (String, Table) {
        let path = self.folder.display().to_string();
        (self.metadata.name.to_string(), toml::toml!(path = path))
    }

    /// The part of a manifest with which a crate sees what one of its targets does: the dependencies,
    /// the features, and the library.
    pub fn surroundings(&self, is_for_development: bool) -> Table {
        let mut manifest = Table::new();
        for dependency in &self.metadata.dependencies {
            let everywhere = match dependency.kind {
                DependencyKind::Normal => "cfg(all())",
                // Apart, since it may have the name of a normal one.
                DependencyKind::Development if is_for_development => "cfg(all(all()))",
                _ => continue,
            };
            let platform = dependency.target.as_ref().map(ToString::to_string);
            let (name, mut table) = entry(dependency);
            table.insert("optional".into(), dependency.optional.into());
            let platform = platform.as_deref().unwrap_or(everywhere);
            table_at(&mut manifest, &["target", platform, "dependencies"])
                .insert(name, table.into());
        }
        let has_library = self.library().is_some() && !self.is_being_built();
        let (name, mut library) = self.as_dependency();
        for (feature, enables) in &self.metadata.features {
            let forwarded = has_library.then(|| format!("{name}/{feature}"));
            let is_known =
                |enabled: &&String| is_for_development || !self.is_for_development(enabled);
            let enables = enables.iter().filter(is_known).cloned().chain(forwarded);
            let enables: Vec<_> = enables.collect();
            table_at(&mut manifest, &["features"]).insert(feature.clone(), enables.into());
        }
        if has_library {
            library.insert("default-features".into(), false.into());
            let place = ["target", "cfg(all())", "dependencies"];
            table_at(&mut manifest, &place).insert(name, library.into());
        }
        manifest
    }

    /// Whether what a feature enables belongs to a dependency that only tests or builds have.
    fn is_for_development(&self, enabled: &str) -> bool {
        let name = enabled.trim_start_matches("dep:").split(['/', '?']).next();
        let dependencies = self.metadata.dependencies.iter();
        let mut named = dependencies
            .filter(|each| Some(each.rename.as_deref().unwrap_or(&each.name)) == name)
            .peekable();
        named.peek().is_some() && named.all(|each| each.kind != DependencyKind::Normal)
    }

    /// The workspace's `[patch]`, which cargo reads only at the root of what it builds.
    pub fn patches(&self) -> Result<Table> {
        let path = self.workspace.join("Cargo.toml");
        let text = fs::read_to_string(&path).map_err(cannot("read", &path))?;
        let manifest = text.parse::<Table>();
        let mut manifest =
            manifest.map_err(|cause| Error(format!("{}: {cause}", path.display())))?;
        let mut patches = std::mem::take(table_at(&mut manifest, &["patch"]));
        let sources = patches.iter_mut().filter_map(|each| each.1.as_table_mut());
        for (_, patch) in sources.flatten() {
            if let Some(Value::String(path)) = patch.get_mut("path") {
                *path = self.workspace.join(&*path).display().to_string();
            }
        }
        Ok(patches)
    }
}

pub fn root_of(target: &Target) -> PathBuf {
    let path = &target.src_path;
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Whether a file is within the folder of a target's root.
pub fn is_beside(file: &Path, target: &Target) -> bool {
    let root = root_of(target);
    root.parent().is_some_and(|folder| file.starts_with(folder))
}

/// The table at the end of these keys, which is made if it isn't there.
pub fn table_at<'t>(table: &'t mut Table, keys: &[&str]) -> &'t mut Table {
    keys.iter().fold(table, |table, &key| {
        let value = table.entry(key).or_insert(Table::new().into());
        value.as_table_mut().expect("cargo has read it as a table")
    })
}

/// A dependency as a manifest has it.
fn entry(dependency: &Dependency) -> (String, Table) {
    let mut table = Table::new();
    let mut set = |key: &str, value: Value| table.insert(key.into(), value);
    set("package", dependency.name.as_str().into());
    set("default-features", dependency.uses_default_features.into());
    set("features", dependency.features.clone().into());
    let source = dependency.source.as_ref().map(|source| &source.repr);
    if let Some(path) = &dependency.path {
        set("path", path.as_str().into());
    } else if let Some(url) = source.and_then(|source| source.strip_prefix("git+")) {
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        set("git", url.into());
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            set(&key, value.as_ref().into());
        }
    } else {
        set("version", dependency.req.to_string().into());
        if let Some(index) = &dependency.registry {
            set("registry-index", index.as_str().into());
        }
    }
    let name = dependency.rename.as_ref().unwrap_or(&dependency.name);
    (name.clone(), table)
}
