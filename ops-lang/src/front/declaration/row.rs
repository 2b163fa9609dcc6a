//! `Row` and `PerRow` in a signature.

use super::{Argument, Declaration, type_path};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Role, Type};
use proc_macro2::Ident;
use syn::{GenericArgument, PathArguments, Result, parse_quote};

impl Declaration {
    /// The arguments as they were written, so with the row once, each with its position.
    pub fn written_args(&self) -> impl Iterator<Item = (usize, &Argument)> {
        let args = self.args.iter().enumerate();
        args.filter(|arg| self.row.is_none_or(|row| arg.0 != row + 1))
    }

    /// The attribute that writes its gradient out.
    pub fn rule_name(&self) -> &'static str {
        if self.row.is_some() {
            "backward"
        } else {
            "grad"
        }
    }

    /// The path of a type, if it is `Row`.
    pub(super) fn row_type<'t>(&self, written: &'t syn::Type) -> Option<&'t syn::Path> {
        let path = type_path(written)?;
        let name = &path.segments.last()?.ident;
        (name == "Row" && self.generic(name).is_none()).then_some(path)
    }

    /// Adds its length and its position. A second row is a mistake, and is left out.
    pub(super) fn declare_row(&mut self, name: Ident, path: &syn::Path) {
        self.written_types.push(path.clone());
        if self.row.is_some() {
            return;
        }
        self.row = Some(self.args.len());
        let position = Ident::new("__position", name.span());
        self.args.extend(
            [(name, Role::Param), (position, Role::Index)].map(|(name, role)| Argument {
                name,
                mutable: false,
                role,
                ty: Type::Concrete(DType::U64),
                is_per_row: false,
            }),
        );
    }

    /// The type within any `PerRow<..>`, and whether there was one.
    pub(super) fn without_per_row<'t>(&mut self, written: &'t syn::Type) -> (&'t syn::Type, bool) {
        if let Some(path) = type_path(written)
            && let Some(last) = path.segments.last().filter(|last| last.ident == "PerRow")
            && let PathArguments::AngleBracketed(list) = &last.arguments
            && let (1, Some(GenericArgument::Type(inner))) = (list.args.len(), list.args.first())
        {
            // The op's type parameters aren't in scope where this is used.
            let mut path = path.clone();
            let last = path.segments.len() - 1;
            path.segments[last].arguments = PathArguments::AngleBracketed(parse_quote!(<()>));
            self.written_types.push(path);
            return (inner, true);
        }
        (written, false)
    }

    pub(super) fn check_per_row(&self) -> Result<()> {
        let mut names = self
            .written_types
            .iter()
            .filter_map(|path| path.segments.last());
        match names.find(|last| last.ident == "PerRow") {
            Some(last) if self.row.is_none() => Err(mistake::per_row_without_row(&last.ident)),
            _ => Ok(()),
        }
    }
}
