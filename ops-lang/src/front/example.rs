//! An `#[example]`. That of a row op is one row, with an array for whatever varies along it.

use super::declaration::Declaration;
use super::lower::peel;
use super::mistake;
use crate::ir::Role;
use syn::{Expr, Result};

#[derive(Clone)]
pub(super) struct Example {
    /// Without the row.
    pub args: Vec<Expr>,
    pub results: Vec<Expr>,
    pub text: String,
}

/// Those of an array, or else the lone number.
pub(super) fn items(value: &Expr) -> Vec<&Expr> {
    match peel(value) {
        Expr::Array(array) => array.elems.iter().collect(),
        _ => vec![value],
    }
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
