//! An `#[example]`. That of a row op is one row, with an array for whatever varies along it.

use super::declaration::{Declaration, Written};
use super::lower::peel;
use super::mistake;
use crate::ir::{Kind, Role};
use syn::{Expr, Result, parse_quote};

#[derive(Clone)]
pub(super) struct Example {
    /// One for each leaf, but for the row's. Each of a table's has the whole table.
    pub args: Vec<Expr>,
    pub results: Vec<Expr>,
    pub text: String,
}

/// Those of an array, or else the lone number.
pub(super) fn items(value: &Expr) -> Vec<&Expr> {
    match peel(value) {
        Expr::Array(array) => array.elems.iter().collect(),
        Expr::Reference(borrowed) => items(&borrowed.expr),
        _ => vec![value],
    }
}

/// Takes values of these types apart.
pub(super) fn leaves<'w>(
    types: impl IntoIterator<Item = &'w Written>,
    values: &[Expr],
) -> Result<Vec<Expr>> {
    let of_one = |(ty, value): (&Written, &Expr)| {
        let given: Vec<Expr> = match (ty, peel(value)) {
            (Written::Borrowed(inner), Expr::Reference(borrowed)) => {
                return leaves([&**inner], &[(*borrowed.expr).clone()]);
            }
            (Written::Borrowed(inner), value) => {
                return leaves([&**inner], std::slice::from_ref(value));
            }
            (Written::Number { is_sized: true, .. }, Expr::Path(_)) => {
                return Ok(vec![parse_quote!(#value as _)]);
            }
            (Written::Number { .. }, _) => return Ok(vec![value.clone()]),
            (Written::Compound(Kind::Table, leaves), _) => {
                return Ok(vec![value.clone(); leaves.len()]);
            }
            (Written::Compound(Kind::Option, _), Expr::Path(path))
                if path.path.is_ident("None") =>
            {
                return Ok(vec![
                    parse_quote!(::core::default::Default::default());
                    ty.leaves().len()
                ]);
            }
            (Written::Compound(Kind::Option, _), Expr::Call(some)) => [parse_quote!(true)]
                .into_iter()
                .chain(some.args.iter().cloned())
                .collect(),
            (Written::Compound(Kind::Tuple, _), Expr::Tuple(syn::ExprTuple { elems, .. }))
            | (Written::Compound(Kind::Array, _), Expr::Array(syn::ExprArray { elems, .. })) => {
                elems.iter().cloned().collect()
            }
            _ => Vec::new(),
        };
        match ty.items() {
            Some((_, items)) if items.len() == given.len() => leaves(items, &given),
            _ => Err(mistake::mismatched_shape(
                value,
                "each of its items, written out",
                "something else",
            )),
        }
    };
    let each = types.into_iter().zip(values).map(of_one);
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

impl Example {
    /// Each argument's value, with its position in the signature.
    pub fn positioned_args(&self, row: Option<usize>) -> impl Iterator<Item = (usize, &Expr)> {
        let is_row = move |arg: &usize| row.is_some_and(|row| (row..row + 2).contains(arg));
        (0..).filter(move |arg| !is_row(arg)).zip(&self.args)
    }

    /// That of its first array, and 1 if it has none.
    pub fn length(&self) -> usize {
        let mut values = self.args.iter().chain(&self.results);
        let first = values.find(|value| matches!(peel(value), Expr::Array(_)));
        first.map_or(1, |array| items(array).len())
    }

    pub fn check_arrays(&self, op: &Declaration) -> Result<()> {
        let per_row = |is_per_row: bool| is_per_row.then_some("a `PerRow`");
        let args = self
            .positioned_args(op.row)
            .map(|(arg, _)| match &op.args[arg] {
                arg if arg.role == Role::Param => Some("a parameter"),
                arg => per_row(arg.is_per_row),
            });
        let returned = (0..op.returns.len()).map(|out| op.per_row_returns >> out & 1 == 1);
        let updated = op.args.iter().filter(|arg| arg.role == Role::Updated);
        let outputs = returned.chain(updated.map(|arg| arg.is_per_row));
        let values = self.args.iter().chain(&self.results);
        for (value, uniform) in values.zip(args.chain(outputs.map(per_row))) {
            let Expr::Array(array) = peel(value) else {
                continue;
            };
            if let Some(what) = uniform {
                return Err(mistake::example_array(array, what));
            }
            if array.elems.len() != self.length() {
                return Err(mistake::example_lengths(
                    array,
                    self.length(),
                    array.elems.len(),
                ));
            }
        }
        Ok(())
    }
}
