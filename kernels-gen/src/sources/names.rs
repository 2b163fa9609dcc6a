//! Finds what a path stands for.
//!
//! Rust's rules come first. The sources may be a small part of a crate, or of none, so a name that
//! those rules don't find is looked for at the top of every source, and then among the standard ops.

use super::lookup::{Candidate, Namespace};
use super::scope::{Item, Meaning, Nature, ScopeId, Scopes, Words};
use super::{OpId, Sources};
use crate::error::Result;
use proc_macro2::Ident;
use syn::ext::IdentExt;

/// The most imports that may lead to one another.
const LONGEST_IMPORT: usize = 64;

impl Sources {
    /// What a path that is written in `scope` stands for.
    pub(super) fn resolve(
        &self,
        scope: ScopeId,
        path: &syn::Path,
        namespace: Namespace,
    ) -> Result<Item> {
        let words = path
            .segments
            .iter()
            .map(|segment| segment.ident.clone())
            .collect();
        let path = Words {
            is_global: path.leading_colon.is_some(),
            words,
        };
        Search {
            sources: self,
            imports: Vec::new(),
        }
        .path(scope, &path, namespace)
    }

    /// Finds the module of each glob in `first` and the later scopes. One may need another.
    pub(super) fn resolve_globs(&mut self, first: ScopeId) {
        for _ in 0..LONGEST_IMPORT {
            let mut is_settled = true;
            for scope in self.scopes.ids().skip(first) {
                for glob in 0..self.scopes[scope].globs.len() {
                    let mut search = Search {
                        sources: self,
                        imports: Vec::new(),
                    };
                    let module = search
                        .path(
                            scope,
                            &self.scopes[scope].globs[glob].path,
                            Namespace::Module,
                        )
                        .ok();
                    let module = module.map(Item::module);
                    is_settled &=
                        std::mem::replace(&mut self.scopes[scope].globs[glob].module, module)
                            == module;
                }
            }
            if is_settled {
                break;
            }
        }
    }

    pub(super) fn is_standard(&self, op: OpId) -> bool {
        self.ops[op].source.is_none()
    }
}

impl Item {
    fn module(self) -> ScopeId {
        match self {
            Self::Module(module) => module,
            Self::Op(_) | Self::Constant(_) => Scopes::UNKNOWN,
        }
    }
}

struct Search<'s> {
    sources: &'s Sources,
    /// The names whose imports are being followed, which mustn't lead back to them.
    imports: Vec<(ScopeId, String)>,
}

impl Search<'_> {
    fn path(&mut self, scope: ScopeId, path: &Words, namespace: Namespace) -> Result<Item> {
        let (scopes, words) = (&self.sources.scopes, &path.words);
        // Methods are called by this path, whatever the user's crate calls opsmith.
        let hidden = words.iter().position(|word| word == "__private");
        let mut found = match hidden {
            Some(_) => self
                .members(Scopes::EXTERNS, "opsmith", Namespace::Module, scope)?
                .first()
                .map(|each| each.0),
            None => path.is_global.then_some(Item::Module(Scopes::EXTERNS)),
        };
        for (position, word) in words.iter().enumerate().skip(hidden.unwrap_or(0)) {
            let namespace = if position + 1 == words.len() {
                namespace
            } else {
                Namespace::Module
            };
            let module = found.map(Item::module);
            let keyword = match word.to_string().as_str() {
                _ if namespace != Namespace::Module => None,
                "crate" => Some(scopes.root(scope)),
                "self" => Some(scopes.module(scope)),
                "super" => Some(
                    scopes[scopes.module(module.unwrap_or(scope))]
                        .parent
                        .map_or(Scopes::UNKNOWN, |parent| scopes.module(parent)),
                ),
                _ => None,
            };
            found = Some(match keyword {
                Some(module) => Item::Module(module),
                None => self.word(scope, module, word, namespace)?,
            });
        }
        Ok(found.unwrap_or(Item::Module(Scopes::UNKNOWN)))
    }

    /// One word of a path that is written in `scope`, after those that lead to `module`, if any.
    fn word(
        &mut self,
        scope: ScopeId,
        module: Option<ScopeId>,
        word: &Ident,
        namespace: Namespace,
    ) -> Result<Item> {
        let (sources, name) = (self.sources, word.unraw().to_string());
        let mut found = match module {
            Some(module) => self.members(module, &name, namespace, module)?,
            None => self.in_scope(scope, &name, namespace)?,
        };
        let nature = module.map(|module| sources.scopes[module].nature);
        if found.is_empty() {
            found = match (namespace, nature) {
                (Namespace::Module, Some(Nature::Builtin)) if module != Some(Scopes::EXTERNS) => {
                    Vec::new()
                }
                (Namespace::Module, _) => sources.scopes.modules_named(&name),
                (_, None | Some(Nature::Folder)) => {
                    sources.scopes.in_files(module, &name, namespace)
                }
                _ => Vec::new(),
            };
        }
        if found.is_empty() && module.is_none() && namespace == Namespace::Op {
            let standard = sources
                .standard()
                .into_iter()
                .find(|&op| sources.op(op).name == name);
            found.extend(standard.map(|op| (Item::Op(op), scope, word.span())));
        }
        let Some(&first) = found.first() else {
            return match namespace {
                Namespace::Module => Ok(Item::Module(Scopes::UNKNOWN)),
                _ => Err(sources.unresolved(scope, module, word, namespace)),
            };
        };
        match found.iter().find(|other| other.0 != first.0) {
            None => Ok(first.0),
            Some(&second) => {
                let (first, second) = (sources.describe(first), sources.describe(second));
                let message = format!(
                    "`{name}` is ambiguous, between {first} and {second}: choose with a path or a `use`"
                );
                Err(sources.error(scope, word.span(), message))
            }
        }
    }

    /// What a name that starts a path means by Rust's rules.
    fn in_scope(
        &mut self,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
    ) -> Result<Vec<Candidate>> {
        let (sources, scopes) = (self.sources, &self.sources.scopes);
        for outer in scopes.outward(scope) {
            let mut found = self.members(outer, name, namespace, scope)?;
            if matches!(found[..], [(Item::Op(op), ..), ..] if sources.is_standard(op))
                && !scopes[outer].bindings.contains_key(name)
            {
                // Rust would take the prelude's, but a file that is in no crate may mean a source's.
                let others = scopes
                    .files_within(None)
                    .flat_map(|file| self.sources.scopes.declared(file, name, namespace, true));
                found.extend(others);
            }
            if !found.is_empty() {
                return Ok(found);
            }
            if scopes[outer].nature != Nature::Block {
                break;
            }
        }
        self.members(Scopes::EXTERNS, name, namespace, scope)
    }

    /// What a scope has under a name, as far as `viewer` may see it.
    fn members(
        &mut self,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        viewer: ScopeId,
    ) -> Result<Vec<Candidate>> {
        let scopes = &self.sources.scopes;
        let (mut found, mut pending, mut visited) = (Vec::new(), vec![(scope, viewer)], Vec::new());
        while let Some((scope, viewer)) = pending.pop() {
            let sees_all = scopes.is_within(viewer, scope);
            if visited.contains(&(scope, sees_all)) {
                continue;
            }
            visited.push((scope, sees_all));
            let own = self.bound(scope, name, namespace, sees_all)?;
            if own.is_empty() {
                let globs = scopes[scope]
                    .globs
                    .iter()
                    .filter(|glob| sees_all || glob.is_public);
                pending.extend(globs.filter_map(|glob| Some((glob.module?, scope))));
            }
            found.extend(own);
        }
        Ok(found)
    }

    /// What a scope declares or imports by name.
    fn bound(
        &mut self,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        sees_all: bool,
    ) -> Result<Vec<Candidate>> {
        let mut found = self
            .sources
            .scopes
            .declared(scope, name, namespace, !sees_all);
        let key = (scope, name.to_string());
        if self.imports.contains(&key) {
            return Ok(found);
        }
        let (sources, mut failure) = (self.sources, None);
        for binding in sources.scopes[scope]
            .bindings
            .get(name)
            .into_iter()
            .flatten()
        {
            let (Meaning::Import(path), true) = (&binding.meaning, sees_all || binding.is_public)
            else {
                continue;
            };
            if self.imports.len() == LONGEST_IMPORT {
                return Err(sources.error(
                    scope,
                    binding.span,
                    format!("this ends a chain of more than {LONGEST_IMPORT} imports"),
                ));
            }
            self.imports.push(key.clone());
            match self.path(scope, path, namespace) {
                Ok(item) => found.push((item, scope, binding.span)),
                Err(error) => failure = Some(error),
            }
            self.imports.pop();
        }
        // An import may be of another kind of thing, which has the same name as the one wanted.
        match failure {
            Some(error) if found.is_empty() => Err(error),
            _ => Ok(found),
        }
    }
}
