//! `Row` and `PerRow` in a signature.

use super::{Argument, Declaration, Parameter, Written, generic_argument, type_path};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Kind, Role, Type};
use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{PathArguments, Result, parse_quote};

impl Declaration {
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
        let (first, ty) = (self.args.len(), Type::Concrete(DType::U64));
        self.row = Some(first);
        self.args
            .extend(
                [("len", Role::Param), ("position", Role::Index)].map(|(method, role)| Argument {
                    label: format!("{}.{method}()", name.unraw()),
                    role,
                    ty,
                    is_per_row: false,
                    axis: None,
                    of_table: None,
                }),
            );
        self.parameters.push(Parameter {
            pattern: parse_quote!(#name),
            name,
            role: Role::Param,
            written: Written::Compound(Kind::Tuple, vec![Written::number(ty); 2]),
            is_row: true,
            args: first..first + 2,
        });
    }

    /// The type within any `PerRow<..>`, and whether there was one.
    pub(super) fn without_per_row<'t>(&mut self, written: &'t syn::Type) -> (&'t syn::Type, bool) {
        if let Some((path, inner)) = generic_argument(written, "PerRow") {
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
