//! Variables and patterns. A variable is a name for whichever values it holds now.

use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::front::declaration::ungrouped;
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::ir::Value;
use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Result};

#[derive(Clone)]
pub(super) struct Variable {
    /// `None` for those that lowering adds.
    pub name: Option<Name>,
    pub access: Access,
    /// Settled, unless the variable is fixed.
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Fixed,
    Mutable,
    /// A `&mut` argument.
    Reference,
    /// An argument that `#[require]` can't read.
    Unavailable,
}

impl Lowerer<'_, '_> {
    pub fn declare(&mut self, name: Option<&Ident>, access: Access, shape: Shape) -> usize {
        self.variables.push(Variable {
            name: name.map(Name::new),
            access,
            shape,
        });
        self.variables.len() - 1
    }

    /// The variable that an expression is the bare name of.
    pub fn variable(&self, expr: &Expr) -> Option<usize> {
        let Expr::Path(path) = peel(expr) else {
            return None;
        };
        let name = Name::new(path.path.get_ident()?);
        let (variable, reading) = name.resolve(self.names())?;
        // Those that nobody declared are the same for every macro.
        if !self.implicit.contains(&variable) {
            self.tables.readings.borrow_mut().extend(reading);
        }
        Some(variable)
    }

    /// The named variables, from the latest.
    pub fn names(&self) -> impl Iterator<Item = (usize, &Name)> {
        let variables = self.variables.iter().enumerate().rev();
        variables.filter_map(|(variable, each)| Some((variable, each.name.as_ref()?)))
    }

    /// The `&mut` argument that an expression is the bare name of.
    pub fn reference(&self, expr: &Expr) -> Option<usize> {
        self.variable(expr)
            .filter(|&variable| self.variables[variable].access == Access::Reference)
    }

    pub fn read(&self, variable: usize, expr: &Expr) -> Result<Shape> {
        let name = quote::quote!(#expr);
        match self.variables[variable].access {
            _ if self.declaration.row == Some(variable) => Err(mistake::misplaced_row(expr, name)),
            Access::Reference => Err(mistake::missing_dereference(expr, name)),
            Access::Unavailable => Err(mistake::require_on_tensor(expr, name)),
            Access::Fixed | Access::Mutable => Ok(self.variables[variable].shape.clone()),
        }
    }

    /// The values of every variable that can change.
    pub fn state(&self) -> Vec<Value> {
        let changing = self
            .variables
            .iter()
            .filter(|variable| variable.access != Access::Fixed);
        changing
            .flat_map(|variable| variable.shape.values())
            .collect()
    }

    pub fn set_state(&mut self, state: &[Value]) {
        let mut values = state.iter().copied();
        let changing = self
            .variables
            .iter_mut()
            .filter(|variable| variable.access != Access::Fixed);
        changing.for_each(|variable| variable.shape.refill(&mut values));
    }

    /// Lowers a `let`, and tells whether control goes on after it.
    pub fn local(&mut self, local: &syn::Local, position: Position) -> Result<bool> {
        let Some(init) = &local.init else {
            return Err(mistake::let_without_value(&local.pat));
        };
        if let Some((word, _)) = &init.diverge {
            return Err(mistake::unsupported_expression(
                word,
                "`let .. else`",
                "use `if`",
            ));
        }
        let (pattern, model) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(self.annotation(&typed.ty)?)),
            pattern => (pattern, None),
        };
        let arity = match (pattern, &model) {
            (Pat::Tuple(tuple), _) => Some(tuple.elems.len()),
            (_, Some(Shape::Tuple(items))) => Some(items.len()),
            _ => None,
        };
        let position = if position == Position::Operand {
            position
        } else {
            Position::Statement(arity)
        };
        let mut shape = self.expression(&init.expr, position)?;
        if matches!(shape, Shape::Never) {
            return Ok(false);
        }
        if let Some(model) = model {
            shape = self.conform(&model, shape, anchor(&init.expr))?;
        }
        self.bind(pattern, shape).map(|()| true)
    }

    fn annotation(&mut self, ty: &syn::Type) -> Result<Shape> {
        Ok(match ungrouped(ty) {
            syn::Type::Tuple(tuple) => Shape::Tuple(
                tuple
                    .elems
                    .iter()
                    .map(|ty| self.annotation(ty))
                    .collect::<Result<_>>()?,
            ),
            syn::Type::Infer(_) => Shape::Never,
            syn::Type::Array(array) => Shape::Array(vec![
                self.typed_value(&array.elem)?;
                array_length(&array.len)?
            ]),
            _ => Shape::Scalar(self.typed_value(ty)?),
        })
    }

    fn typed_value(&mut self, written: &syn::Type) -> Result<Value> {
        let ty = self.written_type(written)?;
        let value = self.builder.value(Some(ty));
        Ok(self.stored_as(value, self.written_storage(written)))
    }

    pub fn bind(&mut self, pattern: &Pat, shape: Shape) -> Result<()> {
        match pattern {
            Pat::Wild(_) => {}
            Pat::Ident(named) if named.by_ref.is_none() && named.subpat.is_none() => {
                let (access, shape) = match named.mutability {
                    Some(_) => (Access::Mutable, self.settle(shape)),
                    None => (Access::Fixed, shape),
                };
                self.declare(Some(&named.ident), access, shape);
            }
            Pat::Paren(paren) => self.bind(&paren.pat, shape)?,
            Pat::Tuple(tuple) => {
                let items = self.items(shape, tuple.elems.len(), tuple.paren_token.span.join())?;
                tuple
                    .elems
                    .iter()
                    .zip(items)
                    .try_for_each(|(pattern, item)| self.bind(pattern, item))?;
            }
            _ => return Err(mistake::unsupported_pattern(pattern)),
        }
        Ok(())
    }

    pub fn store(&mut self, variable: usize, shape: Shape, span: Span) -> Result<()> {
        let old = self.variables[variable].shape.clone();
        self.variables[variable].shape = self.conform(&old, shape, span)?;
        Ok(())
    }

    pub fn array(&mut self, expr: &Expr) -> Result<Vec<Value>> {
        match self.expression(expr, Position::Operand)? {
            Shape::Array(items) => Ok(items),
            other => Err(mistake::mismatched_shape(
                expr,
                "an array",
                other.describe(),
            )),
        }
    }
}

/// The longest array of values; longer ones are `const` tables.
const MAX_ARRAY: usize = 127;

pub(super) fn check_array_length(length: usize, span: Span) -> Result<usize> {
    if (1..=MAX_ARRAY).contains(&length) {
        return Ok(length);
    }
    let instead = format!("write a literal length from 1 to {MAX_ARRAY}, or use a `const` table");
    Err(mistake::unsupported_expression(
        span,
        "an array of this length",
        instead,
    ))
}

pub(super) fn array_length(length: &Expr) -> Result<usize> {
    let whole =
        super::literal::whole_number(length).and_then(|length| usize::try_from(length).ok());
    check_array_length(whole.unwrap_or(0), length.span())
}
