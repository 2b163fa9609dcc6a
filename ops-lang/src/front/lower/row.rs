//! The methods of a row op's `Row`.

use super::call::{SpannedValue, check_count};
use super::variable::Binding;
use super::{Lowerer, anchor};
use crate::front::mistake;
use crate::ir::{Class, Primitive, Value};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Result};

impl Lowerer<'_, '_> {
    /// Whether an expression is the name of the op's row.
    pub fn is_row(&self, expr: &Expr) -> bool {
        self.declaration.row.is_some() && self.bound_as(Binding::Row, expr).is_some()
    }

    /// Given the name of the row.
    pub fn row_length(&self, row: &Expr) -> Result<SpannedValue> {
        self.row_value(row, 0, "len")
    }

    /// Likewise. A `#[require]` has none.
    pub fn row_position(&self, row: &Expr) -> Result<SpannedValue> {
        self.row_value(row, 1, "position")
    }

    fn row_value(&self, row: &Expr, which: usize, method: &str) -> Result<SpannedValue> {
        let variable = self.variable(row).expect("it is the row");
        match self.variables[variable].shape.values().get(which) {
            Some(&value) => Ok((value, anchor(row))),
            None => Err(mistake::require_on_tensor(
                row,
                format_args!("{}.{method}()", quote!(#row)),
            )),
        }
    }

    pub fn row_method(&mut self, call: &syn::ExprMethodCall) -> Result<Value> {
        let (row, name) = (&*call.receiver, &call.method);
        let check_count = |count| check_count(name, call.args.len(), count);
        let primitive = match name.to_string().as_str() {
            "len" => {
                return check_count(0)
                    .and(self.row_length(row))
                    .map(|length| length.0);
            }
            "position" => {
                return check_count(0)
                    .and(self.row_position(row))
                    .map(|position| position.0);
            }
            "sum" | "mean" => Primitive::RowSum,
            "max" => Primitive::RowMax,
            "min" => Primitive::RowMin,
            _ => return Err(mistake::misplaced_row(name, quote!(#row))),
        };
        check_count(1)?;
        let (what, span) = (format!("`{name}`"), name.span());
        let position = self.row_position(row)?;
        let term = self.operand(&call.args[0])?;
        if name != "mean" {
            return self.apply(primitive, &[term, position], &what, span);
        }
        self.inference
            .classes
            .push((term.0, Class::Float, what.clone(), span));
        let sum = self.apply(primitive, &[term, position], &what, span)?;
        let length = self.row_length(row)?.0;
        let count = self.builder.primitive(None, Primitive::Cast, &[length]);
        self.apply(Primitive::Div, &[(sum, span), (count, span)], &what, span)
    }

    /// Checks the loop that has just been lowered. One that spans the row is unrolled, and so needs its `bounds`.
    pub fn check_loop_for_rows(&mut self, bounds: Option<TokenStream>) -> Result<()> {
        let lowered = self.builder.open.last().and_then(|block| block.last());
        let lowered = lowered.expect("a loop was lowered");
        match (lowered.alone().first_across_row(), bounds) {
            (None, _) => {}
            (Some(_), Some(bounds)) => self.tables.row_loops.push((lowered.site, bounds)),
            (Some(inner), None) => {
                return Err(mistake::reduction_in_loop(
                    self.tables.sites[inner.site].span,
                ));
            }
        }
        Ok(())
    }
}
