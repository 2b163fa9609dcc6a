//! The tree of modules and blocks, and the names that each declares or imports.

use super::OpId;
use proc_macro2::{Ident, Span};
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::path::{Component, Path};

/// An index into [`Scopes`].
pub type ScopeId = usize;

/// What a name can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Module(ScopeId),
    Op(OpId),
    /// An index into the constants.
    Constant(usize),
}

/// A path, with no generic arguments.
#[derive(Clone)]
pub struct Words {
    /// Whether it starts with `::`.
    pub is_global: bool,
    pub words: Vec<Ident>,
}

#[derive(Clone)]
pub enum Meaning {
    Item(Item),
    Import(Words),
}

#[derive(Clone)]
pub struct Binding {
    pub meaning: Meaning,
    pub is_public: bool,
    pub span: Span,
}

pub struct Glob {
    pub path: Words,
    pub is_public: bool,
    pub module: Option<ScopeId>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Nature {
    /// A folder on the way to a source. It stands for a module whose own file isn't a source.
    #[default]
    Folder,
    /// A `lib.rs` or a `main.rs`.
    Root,
    File,
    Inline,
    Block,
    /// A module of opsmith or of Rust.
    Builtin,
}

#[derive(Default)]
pub struct Scope {
    pub name: String,
    pub nature: Nature,
    pub parent: Option<ScopeId>,
    pub file: Option<usize>,
    pub bindings: BTreeMap<String, Vec<Binding>>,
    pub globs: Vec<Glob>,
}

pub struct Scopes(Vec<Scope>);

impl Scopes {
    /// The top of the file system.
    const TOP: ScopeId = 0;
    /// The names that are known everywhere: crates and primitive types.
    pub const EXTERNS: ScopeId = 1;
    /// Any module that isn't among the sources. It has nothing.
    pub const UNKNOWN: ScopeId = 2;

    pub fn new() -> Self {
        let empty = |nature| Scope {
            nature,
            ..Scope::default()
        };
        Self(
            [Nature::Folder, Nature::Builtin, Nature::Inline]
                .map(empty)
                .into(),
        )
    }

    pub fn ids(&self) -> std::ops::Range<ScopeId> {
        0..self.0.len()
    }

    pub fn add(&mut self, parent: ScopeId, name: &str, nature: Nature) -> ScopeId {
        self.0.push(Scope {
            name: name.into(),
            nature,
            parent: Some(parent),
            file: self[parent].file.filter(|_| nature != Nature::Folder),
            ..Scope::default()
        });
        self.0.len() - 1
    }

    pub fn bind(&mut self, scope: ScopeId, name: String, binding: Binding) {
        self[scope].bindings.entry(name).or_default().push(binding);
    }

    /// Declares a public item that no file spells out.
    pub fn provide(&mut self, scope: ScopeId, name: &str, item: Item) {
        let binding = Binding {
            meaning: Meaning::Item(item),
            is_public: true,
            span: Span::call_site(),
        };
        self.bind(scope, name.into(), binding);
    }

    /// The module of the file at a canonical path, placed as rustc would look for it.
    pub fn add_file(&mut self, path: &Path, file: usize) -> ScopeId {
        let stem = path.with_extension("");
        let mut names: Vec<_> = stem
            .components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .map(|part| part.as_os_str().to_string_lossy().replace('-', "_"))
            .collect();
        let own = names.pop_if(|name| ["lib", "main", "mod"].contains(&name.as_str()));
        let mut module = names
            .iter()
            .fold(Self::TOP, |parent, name| self.child(parent, name));
        if self[module].file.is_some() {
            // A `lib.rs` and a `main.rs` are two crates.
            module = self.add(module, own.as_deref().unwrap_or_default(), Nature::Folder);
        }
        self[module].file = Some(file);
        self[module].nature = match own.as_deref() {
            Some("lib" | "main") => Nature::Root,
            _ => Nature::File,
        };
        module
    }

    fn child(&mut self, parent: ScopeId, name: &str) -> ScopeId {
        let is_it = |&id: &ScopeId| {
            self[id].parent == Some(parent)
                && self[id].name == name
                && self[id].nature != Nature::Inline
        };
        self.ids().find(is_it).unwrap_or_else(|| {
            let child = self.add(parent, name, Nature::Folder);
            self.provide(parent, name, Item::Module(child));
            child
        })
    }

    /// The scope and all that enclose it, from the inside out.
    pub fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }

    pub fn is_within(&self, scope: ScopeId, outer: ScopeId) -> bool {
        self.outward(scope).any(|scope| scope == outer)
    }

    /// What `self` means in a scope.
    pub fn module(&self, scope: ScopeId) -> ScopeId {
        self.outward(scope)
            .find(|&scope| self[scope].nature != Nature::Block)
            .unwrap_or(scope)
    }

    /// What `crate` means: a root that is a source, or else `src`, or else the file's folder.
    pub fn root(&self, scope: ScopeId) -> ScopeId {
        let is_root = |&id: &ScopeId| self[id].nature == Nature::Root || self[id].name == "src";
        let folder = || {
            self.outward(scope)
                .find(|&id| self[id].nature == Nature::Folder)
        };
        self.outward(scope)
            .find(is_root)
            .or_else(folder)
            .unwrap_or(Self::UNKNOWN)
    }

    /// The modules that are whole files, within `outer`.
    pub fn files_within(&self, outer: Option<ScopeId>) -> impl Iterator<Item = ScopeId> {
        self.ids().filter(move |&id| {
            matches!(self[id].nature, Nature::File | Nature::Root)
                && self.is_within(id, outer.unwrap_or(Self::TOP))
        })
    }

    /// The names of the modules that lead to a scope.
    pub fn path(&self, scope: ScopeId) -> Vec<&str> {
        let mut path: Vec<_> = self
            .outward(scope)
            .map(|id| self[id].name.as_str())
            .collect();
        path.reverse();
        path
    }
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.0[id]
    }
}

impl IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.0[id]
    }
}
