//! The ops that there are, and the one that a name means.

use crate::compile::{self, Build, Cache, Program, Source};
use crate::config::Config;
use crate::error::{Error, Result, suggest};
use opsmith::__private::export::{self, Listing, Request};
use opsmith_lang::back::export::Kernel;
use std::path::PathBuf;

/// An index into [`Catalog::entries`].
pub type OpId = usize;

/// Where an op is. A name means the op whose origin comes first here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// In one of the sources.
    Source,
    /// In a module or an included file of one.
    Module,
    Standard,
    /// Elsewhere in a source's crate, or within a function.
    Crate,
    /// In `opsmith::fast`.
    Fast,
}

struct Entry {
    listing: Listing,
    origin: Origin,
    /// The source that has it, or whose module does.
    source: Option<usize>,
    /// The program that prints it, unless this one does, and its position in that program's list.
    program: Option<usize>,
    position: usize,
}

pub struct Catalog {
    entries: Vec<Entry>,
    programs: Vec<Program>,
    sources: Vec<Source>,
    /// Held for as long as the programs may be run.
    _cache: Option<Cache>,
}

impl Catalog {
    pub fn read(config: &Config) -> Result<Self> {
        let sources = compile::read(config)?;
        let cache = (!sources.is_empty()).then(Cache::open).transpose()?;
        let builds = match &cache {
            Some(cache) => compile::build(cache, config, &sources)?,
            None => Vec::new(),
        };
        let mut catalog = Self {
            entries: Vec::new(),
            programs: Vec::new(),
            sources,
            _cache: cache,
        };
        if builds.is_empty() {
            let listings = export::list().into_iter().enumerate();
            let entries =
                listings.map(|(position, listing)| Entry::standard(listing, None, position));
            catalog.entries.extend(entries.flatten());
        }
        builds
            .into_iter()
            .try_for_each(|build| catalog.add(build))?;
        let order = |entry: &Entry| (entry.origin, entry.source);
        catalog.entries.sort_by_key(order);
        Ok(catalog)
    }

    fn add(&mut self, Build { program, sources }: Build) -> Result<()> {
        let number = self.programs.len();
        let mut own = Vec::new();
        for (position, mut listing) in program.list()?.into_iter().enumerate() {
            let file = program.original(&listing.place.0);
            let is_its = |each: &&(usize, _)| self.sources[each.0].path == file;
            let source = sources.iter().find(is_its).map(|each| each.0);
            if source.is_none() && listing.module[0] != program.crate_name {
                let entry = Entry::standard(listing, Some(number), position);
                self.entries.extend(entry.filter(|_| number == 0));
                continue;
            }
            let shown =
                source.map_or_else(|| relative(file), |each| self.sources[each].written.clone());
            listing.place.0 = shown.display().to_string();
            if let Some(name) = &program.target_name {
                listing.module[0].clone_from(name);
            }
            own.push(Entry {
                origin: match source {
                    Some(_) if !listing.is_in_function => Origin::Source,
                    _ => Origin::Crate,
                },
                listing,
                source,
                program: Some(number),
                position,
            });
        }
        // A source's module is known from its path, and from its own ops.
        let suggested = sources
            .into_iter()
            .map(|(source, module)| (source, module.unwrap_or_default()));
        let found = own.iter().filter(|entry| entry.origin == Origin::Source);
        let found =
            found.filter_map(|entry| Some((entry.source?, entry.listing.module[1..].to_vec())));
        let modules: Vec<_> = suggested.chain(found).collect();
        for entry in &mut own {
            let Listing {
                module,
                is_in_function,
                ..
            } = &entry.listing;
            let around = modules
                .iter()
                .filter(|each| module[1..].starts_with(&each.1));
            if let (Some(nearest), None, false) = (
                around.max_by_key(|each| each.1.len()),
                entry.source,
                is_in_function,
            ) {
                (entry.origin, entry.source) = (Origin::Module, Some(nearest.0));
            }
        }
        // When the sources are opsmith's own, what they leave out is still standard.
        for entry in own.iter_mut().filter(|entry| entry.origin == Origin::Crate) {
            entry.origin = tier(&entry.listing).unwrap_or(Origin::Crate);
        }
        self.entries.extend(own);
        self.programs.push(program);
        Ok(())
    }

    pub fn op(&self, op: OpId) -> &Listing {
        &self.entries[op].listing
    }

    /// What an op's files and kernels are named for. A fast op's mustn't be the standard one's.
    pub fn stem(&self, op: OpId) -> String {
        let is_fast = self.entries[op].origin == Origin::Fast;
        format!("{}{}", if is_fast { "fast_" } else { "" }, self.op(op).name)
    }

    /// The ops from these places, without the helpers.
    fn from(&self, origins: &[Origin]) -> Vec<OpId> {
        let is_wanted =
            |&op: &OpId| origins.contains(&self.entries[op].origin) && !self.op(op).is_helper;
        (0..self.entries.len()).filter(is_wanted).collect()
    }

    /// The ops of the sources, and of their modules where no source has one of that name.
    pub fn declared(&self) -> Vec<OpId> {
        let (mut ops, mut in_modules) =
            (self.from(&[Origin::Source]), self.from(&[Origin::Module]));
        in_modules.retain(|&op| {
            let namesake = ops
                .iter()
                .find(|&&other| self.op(other).name == self.op(op).name);
            if let Some(&other) = namesake {
                let (name, left, taken) = (&self.op(op).name, self.origin(op), self.origin(other));
                eprintln!("note: `{name}` is the op at {taken}, not the one at {left}");
            }
            namesake.is_none()
        });
        ops.extend(in_modules);
        ops
    }

    pub fn standard(&self) -> Vec<OpId> {
        self.from(&[Origin::Standard])
    }

    /// The sources that have no op, not even a helper, nor a module that has one.
    pub fn sources_without_ops(&self) -> impl Iterator<Item = &Source> {
        let has_op = |source: usize| {
            let mut entries = self.entries.iter();
            entries.any(|entry| entry.source == Some(source) && entry.origin != Origin::Crate)
        };
        let sources = self.sources.iter().enumerate();
        sources
            .filter(move |each| !has_op(each.0))
            .map(|each| each.1)
    }

    /// Where an op is declared.
    pub fn origin(&self, op: OpId) -> String {
        match (self.entries[op].origin, &self.op(op).place) {
            (Origin::Standard, _) => "the standard ops".into(),
            (Origin::Fast, _) => "the fast tier".into(),
            (_, (file, line, column)) => format!("{file}:{line}:{column}"),
        }
    }

    /// The op that `ops.toml` or the command line means by a name, or by the end of a path. Letter
    /// case matters only where it tells two ops apart.
    pub fn find(&self, written: &str) -> Result<Option<OpId>> {
        let folded = written.to_lowercase();
        let name = folded.rsplit("::").next().unwrap_or_default();
        let rank = |op: OpId| {
            let Entry {
                listing, origin, ..
            } = &self.entries[op];
            // Only its path means a fast op.
            if listing.name.to_lowercase() != name || *origin == Origin::Fast && name == folded {
                return None;
            }
            let module = match origin {
                Origin::Standard => "opsmith::ops".into(),
                Origin::Fast => "opsmith::fast".into(),
                _ => listing.module.join("::"),
            };
            let path = format!("::{module}::{}", listing.name);
            let is_inexact = !path.ends_with(&format!("::{written}"));
            let is_meant = path.to_lowercase().ends_with(&format!("::{folded}"));
            // The standard row ops came later, and mustn't change what a name meant before.
            let yields = *origin == Origin::Standard && listing.is_row_op();
            is_meant.then_some(((listing.is_helper, yields, *origin, is_inexact), op))
        };
        let mut ranked: Vec<_> = (0..self.entries.len()).filter_map(rank).collect();
        ranked.sort();
        match ranked[..] {
            [] => Ok(None),
            [(rank, first), (other, second), ..] if rank == other => Err(Error(format!(
                "`{written}` is declared at {} and at {}: put its module first, as in `module::{written}`",
                self.origin(first),
                self.origin(second)
            ))),
            [((true, ..), helper), ..] => Err(Error(format!(
                "`{}` has no kernels, since it is marked `helper` at {}",
                self.op(helper).name,
                self.origin(helper)
            ))),
            [((_, _, Origin::Standard, _), standard), (_, own), ..] => {
                let place = self.origin(own);
                eprintln!(
                    "note: `{written}` is the standard op: the one at {place} is a helper, or isn't in the `sources`"
                );
                Ok(Some(standard))
            }
            [(_, op), ..] => Ok(Some(op)),
        }
    }

    /// The error for a name that [`find`](Self::find) doesn't find.
    pub fn unknown(&self, written: &str) -> Error {
        let ops = self.from(&[Origin::Source, Origin::Module, Origin::Standard]);
        let names = ops.into_iter().flat_map(|op| {
            let Listing { name, forms, .. } = self.op(op);
            forms
                .iter()
                .map(move |each| format!("{name}{}", each.form.suffix()))
        });
        Error(format!("unknown op `{written}`{}", suggest(written, names)))
    }

    /// Each kernel, or why its target can't have it. Here a request's `op` is an [`OpId`].
    pub fn print(&self, requests: &[Request]) -> Result<Vec<Result<Kernel, String>>> {
        let mut kernels = Vec::new();
        let program = |request: &Request| self.entries[request.op].program;
        for run in requests.chunk_by(|a, b| program(a) == program(b)) {
            let translate = |request: &Request| Request {
                op: self.entries[request.op].position,
                ..request.clone()
            };
            let requests: Vec<_> = run.iter().map(translate).collect();
            kernels.extend(match program(&run[0]) {
                Some(program) => self.programs[program].print(&requests)?,
                None => export::print(&requests),
            });
        }
        Ok(kernels)
    }
}

impl Entry {
    fn standard(listing: Listing, program: Option<usize>, position: usize) -> Option<Self> {
        Some(Self {
            origin: tier(&listing)?,
            listing,
            source: None,
            program,
            position,
        })
    }
}

/// `None` unless it is one of opsmith's public ops.
fn tier(listing: &Listing) -> Option<Origin> {
    match &listing.module[..] {
        [krate, ..] if krate != "opsmith" || listing.is_helper => None,
        [_, module, ..] if module == "fast" => Some(Origin::Fast),
        _ => Some(Origin::Standard),
    }
}

/// A path from the current folder, if it is within that.
fn relative(path: PathBuf) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .map_or_else(|_| path.clone(), Into::into)
}
