//! An op's arguments and results.

use super::{Declaration, Written, ungrouped};
use crate::front::hygiene::Name;
use crate::front::lower::whole_number;
use crate::front::mistake;
use crate::ir::{Role, TableLeaf, Type};
use crate::{DType, MAX_OPERANDS};
use proc_macro2::Ident;
use std::ops::Range;
use syn::ext::IdentExt;
use syn::{Pat, Result, parse_quote};

/// An argument, as it is written.
#[derive(Clone)]
pub(in crate::front) struct Parameter {
    /// One is made up if its pattern isn't a name.
    pub name: Ident,
    pub pattern: Pat,
    pub role: Role,
    pub written: Written,
    pub is_row: bool,
    /// Its leaves, among the [`args`](Declaration::args).
    pub args: Range<usize>,
}

/// One number that an op takes.
#[derive(Clone)]
pub(in crate::front) struct Argument {
    pub label: String,
    pub role: Role,
    pub ty: Type,
    pub is_per_row: bool,
    pub axis: Option<i32>,
    pub of_table: Option<TableLeaf>,
}

impl Parameter {
    /// The leaves that an attribute means by its name: of a row its length, and of an `Option` or a table what it holds.
    pub fn named_args(&self) -> Range<usize> {
        let Range { start, end } = self.args;
        match self.written.items() {
            _ if self.is_row || self.written.is_table() => start..start + 1,
            Some((crate::ir::Kind::Option, _)) => start + 1..end,
            _ => start..end,
        }
    }
}

impl Declaration {
    /// The one that has this name from the same macro.
    pub fn parameter_named(&self, name: &Ident) -> Option<&Parameter> {
        let name = Name::new(name);
        (self.parameters.iter()).find(|each| Name::new(&each.name).is(&name))
    }

    pub(super) fn parameter(&mut self, input: &syn::FnArg, mistakes: &mut mistake::First) {
        let syn::FnArg::Typed(typed) = input else {
            return mistakes.add(mistake::unsupported_argument(input));
        };
        let (mut role, ty) = match ungrouped(&typed.ty) {
            syn::Type::Reference(reference) if reference.mutability.is_some() => {
                (Role::Updated, &*reference.elem)
            }
            other => (Role::Input, other),
        };
        let unnamed = quote::format_ident!("_argument_{}", self.args.len());
        let named = mistakes.keep(self.name_of(&typed.pat, role));
        let pattern = if named.is_some() {
            (*typed.pat).clone()
        } else {
            parse_quote!(_)
        };
        let name = named.flatten().unwrap_or(unnamed);
        if let Some(path) = self.row_type(ty) {
            let is_plain = matches!(
                &pattern,
                Pat::Wild(_)
                    | Pat::Ident(syn::PatIdent {
                        mutability: None,
                        ..
                    })
            );
            if self.row.is_some()
                || self.args.is_empty()
                || role != Role::Input
                || !is_plain
                || !typed.attrs.is_empty()
            {
                mistakes.add(mistake::row_argument(&typed.ty));
            }
            return self.declare_row(name, path);
        }
        let (ty, is_per_row) = self.without_per_row(ty);
        if let (true, Some(attribute)) = (is_per_row, typed.attrs.first()) {
            mistakes.add(mistake::per_row_attribute(attribute));
        }
        let mut axis = None;
        for (position, attribute) in typed.attrs.iter().enumerate() {
            let is = |name| position == 0 && attribute.path().is_ident(name);
            let is_param = is("param") && attribute.meta.require_path_only().is_ok();
            if !is_param && !is("index") {
                mistakes.add(mistake::unknown_argument_attribute(attribute));
            } else if role == Role::Updated {
                mistakes.add(mistake::mutable_scalar(&typed.ty));
            } else if is_param {
                role = Role::Param;
            } else {
                role = Role::Index;
                axis = mistakes.keep(axis_of(attribute)).flatten();
            }
        }
        let checked = self.written_argument(ty).and_then(|written| match role {
            Role::Index
                if !matches!(
                    written,
                    Written::Number {
                        ty: Type::Concrete(DType::U64),
                        ..
                    }
                ) =>
            {
                Err(mistake::index_type(ty))
            }
            Role::Param if written.is_optional_number() || written.is_table() => Ok(written),
            Role::Input if written.is_table() => Err(mistake::table_without_param(ty)),
            _ if written.is_table() => Err(mistake::misplaced_table(&typed.ty)),
            _ if self.helper || written.is_number() => Ok(written),
            _ => Err(mistake::compound_operand(ty)),
        });
        let written = self.or_guess(checked, role, mistakes);
        let first = self.args.len();
        let leaves = written
            .labels(&name.unraw().to_string())
            .into_iter()
            .zip(written.leaves());
        self.args
            .extend(leaves.enumerate().map(|(leaf, (label, ty))| Argument {
                label,
                role,
                ty,
                is_per_row,
                axis,
                of_table: written.is_table().then(|| TableLeaf::ALL[leaf]),
            }));
        self.parameters.push(Parameter {
            name,
            pattern,
            role,
            written,
            is_row: false,
            args: first..self.args.len(),
        });
    }

    /// That of an argument with this pattern, if it has one.
    fn name_of(&self, pattern: &Pat, role: Role) -> Result<Option<Ident>> {
        match pattern {
            Pat::Ident(named) if self.parameter_named(&named.ident).is_some() => {
                Err(mistake::duplicate_argument(&named.ident, &named.ident))
            }
            Pat::Ident(named)
                if named.by_ref.is_none() && named.subpat.is_none() && named.ident != "self" =>
            {
                Ok(Some(named.ident.clone()))
            }
            Pat::Wild(_) => Ok(None),
            Pat::Tuple(_) | Pat::Slice(_) | Pat::Reference(_)
                if self.helper && role != Role::Updated =>
            {
                Ok(None)
            }
            other => Err(mistake::unsupported_argument(other)),
        }
    }

    pub(super) fn results(&mut self, output: &syn::ReturnType, mistakes: &mut mistake::First) {
        let syn::ReturnType::Type(_, ty) = output else {
            return;
        };
        let items = match ungrouped(ty) {
            syn::Type::Tuple(tuple) if tuple.elems.len() != 1 => tuple.elems.iter().collect(),
            other => vec![other],
        };
        for item in items {
            let (ty, is_per_row) = self.without_per_row(item);
            let checked = self.written(ty).and_then(|written| match written {
                Written::Number { .. } => Ok(written),
                _ if written.has_reference() => Err(mistake::unsupported_expression(
                    ty,
                    "a reference as a result",
                    "give the value",
                )),
                _ if !self.helper => Err(mistake::compound_operand(ty)),
                _ if self.row.is_some() => Err(mistake::compound_row_result(ty)),
                _ => Ok(written),
            });
            let written = self.or_guess(checked, Role::Input, mistakes);
            self.per_row_returns |= u32::from(is_per_row) << (self.returns.len() % MAX_OPERANDS);
            self.returns.extend(written.leaves());
            self.returned.push(written);
        }
    }

    /// A type that was refused is taken as a number, so that the rest can be read.
    fn or_guess(
        &mut self,
        checked: Result<Written>,
        role: Role,
        mistakes: &mut mistake::First,
    ) -> Written {
        self.has_guessed_types |= checked.is_err();
        mistakes
            .keep(checked)
            .unwrap_or(Written::number(match role {
                Role::Index => Type::Concrete(DType::U64),
                _ if self.generics.is_empty() => Type::Concrete(DType::F32),
                _ => Type::Param(0),
            }))
    }

    pub(super) fn check_operands(&self, signature: &syn::Signature) -> Result<()> {
        if self.args.len() + self.returns.len() > MAX_OPERANDS || self.generics.len() > MAX_OPERANDS
        {
            return Err(mistake::too_many_operands(&self.name, MAX_OPERANDS));
        }
        if self.returns.is_empty() && self.count(Role::Updated) == 0 {
            return Err(mistake::missing_output(&self.name));
        }
        let receives = |arg: &Argument| {
            matches!(arg.role, Role::Input | Role::Updated) && !matches!(arg.ty, Type::Bits(_))
        };
        match signature.inputs.first() {
            _ if self.helper || self.args.first().is_some_and(receives) => Ok(()),
            Some(first) => Err(mistake::missing_receiver(first)),
            None => Err(mistake::missing_receiver(&self.name)),
        }
    }

    /// Drops those beyond the limit.
    pub(super) fn truncate_operands(&mut self) {
        self.parameters.retain(|each| each.args.end <= MAX_OPERANDS);
        self.args
            .truncate(self.parameters.last().map_or(0, |last| last.args.end));
        self.row = self.row.filter(|&row| row < self.args.len());
        while self.returns.len() > MAX_OPERANDS - self.count(Role::Updated) {
            let dropped = self.returned.pop().map_or(0, |last| last.leaves().len());
            self.returns.truncate(self.returns.len() - dropped);
        }
    }
}

/// That of an `#[index]`, if it has one.
fn axis_of(attribute: &syn::Attribute) -> Result<Option<i32>> {
    if attribute.meta.require_path_only().is_ok() {
        return Ok(None);
    }
    let whole = attribute.parse_args().ok().as_ref().and_then(whole_number);
    let axis = whole.and_then(|whole| i32::try_from(whole).ok());
    axis.map(Some).ok_or_else(|| mistake::index_axis(attribute))
}
