//! The items that scopes declare under a name, without following any import.

use super::scope::{Item, Meaning, Nature, ScopeId, Scopes};
use proc_macro2::Span;

/// What a path is expected to stand for. Each has names of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Namespace {
    Module,
    Op,
    Constant,
}

impl Namespace {
    fn has(self, item: Item) -> bool {
        matches!(
            (self, item),
            (Self::Module, Item::Module(_))
                | (Self::Op, Item::Op(_))
                | (Self::Constant, Item::Constant(_))
        )
    }
}

/// An item, with the scope and the place of the binding that it was found by.
pub type Candidate = (Item, ScopeId, Span);

impl Scopes {
    pub fn declared(
        &self,
        scope: ScopeId,
        name: &str,
        namespace: Namespace,
        only_public: bool,
    ) -> Vec<Candidate> {
        let bindings = self[scope].bindings.get(name).into_iter().flatten();
        bindings
            .filter(|binding| binding.is_public || !only_public)
            .filter_map(|binding| match binding.meaning {
                Meaning::Item(item) if namespace.has(item) => Some((item, scope, binding.span)),
                _ => None,
            })
            .collect()
    }

    /// The items at the top of the files within a folder, or of all. Public ones come first.
    pub fn in_files(
        &self,
        folder: Option<ScopeId>,
        name: &str,
        namespace: Namespace,
    ) -> Vec<Candidate> {
        let find = |only_public| -> Vec<_> {
            let files = self.files_within(folder);
            files
                .flat_map(|file| self.declared(file, name, namespace, only_public))
                .collect()
        };
        Some(find(true))
            .filter(|public| !public.is_empty())
            .unwrap_or_else(|| find(false))
    }

    /// The modules of the sources that have a name, or else the folders.
    pub fn modules_named(&self, name: &str) -> Vec<Candidate> {
        let named = self
            .ids()
            .filter(|&id| self[id].name == name && self[id].nature != Nature::Builtin);
        let (folders, modules): (Vec<_>, Vec<_>) =
            named.partition(|&id| self[id].nature == Nature::Folder);
        let ids = if modules.is_empty() { folders } else { modules };
        ids.into_iter()
            .map(|id| (Item::Module(id), id, Span::call_site()))
            .collect()
    }
}
