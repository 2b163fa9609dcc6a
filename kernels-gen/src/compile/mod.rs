//! Has rustc compile the `sources`, so that every name in them means what it does in Rust.
//!
//! A file is built within its own crate if it has one, and otherwise together with the other loose files.

mod bundled;
mod cache;
mod cargo;
mod loose;
mod outline;
mod package;
mod program;

use crate::config::Config;
use crate::error::{Error, Result, Text, cannot};
use cargo_metadata::Target;
use package::{Package, is_beside, root_of};
use program::Subject;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use cache::{Cache, lock};
pub use program::Program;

/// Far beyond any file of declarations.
const MOST_SOURCE_BYTES: u64 = 64 << 20;

/// One of the `sources`.
pub struct Source {
    /// As `ops.toml` leads to it.
    pub written: PathBuf,
    /// Where `ops.toml` names it.
    pub named_at: usize,
    /// Canonical.
    pub path: PathBuf,
    pub text: String,
}

/// A program, and the sources that it was built for.
pub struct Build {
    pub program: Program,
    /// The position of each source, and the module that its path suggests unless it is loose.
    pub sources: Vec<(usize, Option<Vec<String>>)>,
}

/// Reads each source once.
pub fn read(config: &Config) -> Result<Vec<Source>> {
    let mut sources = Vec::<Source>::new();
    for (written, at) in &config.sources {
        let place = |error| config.text.error(*at, error);
        let path = written.canonicalize().map_err(cannot("read", written));
        let path = path.map_err(place)?;
        if sources.iter().all(|source| source.path != path) {
            let text = Text::read(written, MOST_SOURCE_BYTES).map_err(place)?;
            sources.push(Source {
                written: written.clone(),
                named_at: *at,
                path,
                text: text.content,
            });
        }
    }
    Ok(sources)
}

pub fn build(cache: &Cache, config: &Config, sources: &[Source]) -> Result<Vec<Build>> {
    let mut by_manifest = BTreeMap::<_, Vec<_>>::new();
    for (position, source) in sources.iter().enumerate() {
        let manifest = package::manifest_of(&source.path);
        by_manifest.entry(manifest).or_default().push(position);
    }
    let mut builder = Builder {
        cache,
        sources,
        builds: Vec::new(),
    };
    let (mut packages, mut loose) = (Vec::new(), Vec::new());
    for (manifest, positions) in by_manifest {
        match manifest
            .map(|path| Package::read(&path))
            .transpose()?
            .flatten()
        {
            Some(package) => packages.push((package, positions)),
            None => loose.extend(positions),
        }
    }
    let has = |package: &Package, feature: &String| package.metadata.features.contains_key(feature);
    for (feature, at) in &config.features {
        if !packages.iter().any(|(package, _)| has(package, feature)) {
            let message = format!("no crate of the `sources` has the feature `{feature}`");
            return Err(config.text.error(*at, message));
        }
    }
    for (package, positions) in packages {
        let features = config.features.iter().map(|feature| feature.0.clone());
        let features: Vec<_> = features.filter(|feature| has(&package, feature)).collect();
        builder.package(&package, positions, &features)?;
    }
    builder.loose(None, &loose, &[])?;
    Ok(builder.builds)
}

struct Builder<'b> {
    cache: &'b Cache,
    sources: &'b [Source],
    builds: Vec<Build>,
}

impl Builder<'_> {
    fn package(
        &mut self,
        package: &Package,
        mut pending: Vec<usize>,
        features: &[String],
    ) -> Result<()> {
        let mut loose = Vec::new();
        while let Some(&first) = pending.first() {
            let Some((program, target)) = self.compile(package, &self.sources[first], features)?
            else {
                loose.push(pending.remove(0));
                continue;
            };
            let (files, root) = (program.files()?, root_of(target));
            // A program's files include its library's, whose ops another build has.
            let is_its = |position: &mut usize| {
                let path = &self.sources[*position].path;
                *position == first
                    || files.contains(path) && package.targets_for(path).first() == Some(&target)
            };
            let module = |position: usize| {
                let module = match &self.sources[position].path {
                    path if *path == root => Vec::new(),
                    path => loose::module_of(path, root.parent().unwrap_or(Path::new(""))),
                };
                (position, Some(module))
            };
            let sources = pending.extract_if(.., is_its).map(module).collect();
            self.builds.push(Build { program, sources });
        }
        self.loose(Some(package), &loose, features)
    }

    /// Builds the target that a file is part of. One that the features leave out gets the first
    /// feature that brings it in.
    fn compile<'p>(
        &self,
        package: &'p Package,
        source: &Source,
        features: &[String],
    ) -> Result<Option<(Program, &'p Target)>> {
        let (targets, written) = (package.targets_for(&source.path), source.written.display());
        if package.is_being_built() && !targets.is_empty() {
            return Err(Error(format!(
                "{written} is part of the crate whose build script is running, so it can't be compiled yet: \
                 move the ops to a crate of their own, or run kernels-gen before cargo"
            )));
        }
        let others = package.metadata.features.keys();
        let others = others.filter(|&other| other != "default" && !features.contains(other));
        for extra in [None].into_iter().chain(others.map(Some)) {
            let is_worth_trying =
                |target: &&&Target| extra.is_none() || is_beside(&source.path, target);
            for &target in targets.iter().filter(is_worth_trying) {
                if let Some(feature) = extra {
                    eprintln!("note: looking for {written} under the feature `{feature}`");
                }
                let features = features
                    .iter()
                    .chain(&target.required_features)
                    .chain(extra);
                let features: Vec<_> = features.cloned().collect();
                match Program::build(self.cache, Subject::Target(package, target), &features) {
                    Ok(program) if program.files()?.contains(&source.path) => {
                        return Ok(Some((program, target)));
                    }
                    Err(error) if extra.is_none() => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn loose(
        &mut self,
        package: Option<&Package>,
        positions: &[usize],
        features: &[String],
    ) -> Result<()> {
        if !positions.is_empty() {
            let sources: Vec<_> = positions.iter().map(|&each| &self.sources[each]).collect();
            self.builds.push(Build {
                program: Program::build(self.cache, Subject::Loose(package, &sources), features)?,
                sources: positions.iter().map(|&each| (each, None)).collect(),
            });
        }
        Ok(())
    }
}
