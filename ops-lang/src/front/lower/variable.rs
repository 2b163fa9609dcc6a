//! Variables, patterns and assignment. A variable is a name for whichever values it holds now.

use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::front::mistake;
use crate::ir::{Literal, Primitive, Value};
use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Result};

#[derive(Clone)]
pub(super) struct Variable {
    /// `None` for those that lowering adds.
    pub name: Option<Ident>,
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
            name: name.cloned(),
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
        let name = path.path.get_ident()?;
        self.variables
            .iter()
            .rposition(|variable| variable.name.as_ref() == Some(name))
    }

    /// The `&mut` argument that an expression is the bare name of.
    pub fn reference(&self, expr: &Expr) -> Option<usize> {
        self.variable(expr)
            .filter(|&variable| self.variables[variable].access == Access::Reference)
    }

    pub fn read(&self, variable: usize, expr: &Expr) -> Result<Shape> {
        let name = quote::quote!(#expr);
        match self.variables[variable].access {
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
        Ok(match ty {
            syn::Type::Tuple(tuple) => Shape::Tuple(
                tuple
                    .elems
                    .iter()
                    .map(|ty| self.annotation(ty))
                    .collect::<Result<_>>()?,
            ),
            syn::Type::Infer(_) => Shape::Never,
            syn::Type::Array(array) => {
                let item = self.written_type(&array.elem)?;
                Shape::Array(self.builder.values(vec![item; array_length(&array.len)?]))
            }
            _ => {
                let ty = self.written_type(ty)?;
                Shape::Scalar(self.builder.value(Some(ty)))
            }
        })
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

    /// Stores `shape`, which was written at `span`, in a place.
    pub fn assign(&mut self, place: &Expr, shape: Shape, span: Span) -> Result<()> {
        let variable = match peel(place) {
            Expr::Infer(_) => return Ok(()),
            Expr::Tuple(tuple) => {
                let items = self.items(shape, tuple.elems.len(), span)?;
                return tuple
                    .elems
                    .iter()
                    .zip(items)
                    .try_for_each(|(place, item)| self.assign(place, item, span));
            }
            Expr::Field(field) => return self.assign_field(field, shape, span),
            Expr::Index(indexed) if self.variable(&indexed.expr).is_some() => {
                return self.assign_item(indexed, shape, span);
            }
            Expr::Unary(syn::ExprUnary {
                op: syn::UnOp::Deref(star),
                expr,
                ..
            }) => self
                .reference(expr)
                .ok_or_else(|| mistake::needless_dereference(star))?,
            name => {
                let variable = self
                    .variable(name)
                    .ok_or_else(|| mistake::not_assignable(name))?;
                self.read(variable, name)?;
                if self.variables[variable].access == Access::Fixed {
                    return Err(mistake::immutable(name, quote::quote!(#name)));
                }
                variable
            }
        };
        self.store(variable, shape, span)
    }

    pub fn store(&mut self, variable: usize, shape: Shape, span: Span) -> Result<()> {
        let old = self.variables[variable].shape.clone();
        self.variables[variable].shape = self.conform(&old, shape, span)?;
        Ok(())
    }

    fn assign_field(&mut self, field: &syn::ExprField, shape: Shape, span: Span) -> Result<()> {
        let mut whole = self.expression(&field.base, Position::Operand)?;
        self.field(whole.clone(), &field.member)?;
        if let (Shape::Tuple(items), syn::Member::Unnamed(index)) = (&mut whole, &field.member) {
            items[index.index as usize] = shape;
        }
        self.assign(&field.base, whole, span)
    }

    fn assign_item(&mut self, indexed: &syn::ExprIndex, shape: Shape, span: Span) -> Result<()> {
        let mut items = self.array(&indexed.expr)?;
        let value = self.one_value(shape, span)?;
        match literal_index(&indexed.index, items.len())? {
            Some(index) => items[index] = value,
            None => {
                let index = self.index(&indexed.index)?;
                // Item `n` is chosen when the index passes the bound before it and not its own.
                let mut pending = value;
                for position in (1..items.len()).rev() {
                    let (reached, earlier) =
                        (self.at_least(index, position, span)?, items[position - 1]);
                    items[position] = self.choose(reached, pending, items[position], span)?;
                    pending = self.choose(reached, earlier, value, span)?;
                }
                items[0] = pending;
            }
        }
        self.assign(&indexed.expr, Shape::Array(items), span)
    }

    /// An item of an array of values, at a clamped index.
    pub fn array_item(&mut self, indexed: &syn::ExprIndex) -> Result<Value> {
        let items = self.array(&indexed.expr)?;
        if let Some(index) = literal_index(&indexed.index, items.len())? {
            return Ok(items[index]);
        }
        let (index, span) = (self.index(&indexed.index)?, anchor(&indexed.index));
        let mut chosen = items[0];
        for (position, &item) in items.iter().enumerate().skip(1) {
            let reached = self.at_least(index, position, span)?;
            chosen = self.choose(reached, item, chosen, span)?;
        }
        Ok(chosen)
    }

    fn at_least(&mut self, index: Value, bound: usize, span: Span) -> Result<Value> {
        let bound = self.number(Literal::Int(bound as i128), None, span);
        self.apply(
            Primitive::Le,
            &[(bound, span), (index, span)],
            "an index",
            span,
        )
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

fn literal_index(index: &Expr, length: usize) -> Result<Option<usize>> {
    match super::literal::whole_number(index) {
        Some(whole) if !(0..length as i128).contains(&whole) => {
            Err(mistake::no_such_item(index, length))
        }
        whole => Ok(whole.map(|whole| whole as usize)),
    }
}
