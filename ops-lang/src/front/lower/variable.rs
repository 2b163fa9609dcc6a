//! Variables. A variable is a name for whichever values it holds now.

use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::front::declaration::{array_length, generic_argument, ungrouped};
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::ir::{Kind, Value};
use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Result};

#[derive(Clone)]
pub(super) struct Variable {
    /// `None` for those that lowering adds.
    pub name: Option<Name>,
    pub binding: Binding,
    /// Settled, if the variable can change.
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Fixed,
    Mutable,
    /// A `&mut` argument.
    Reference,
    /// A `move` closure's copy.
    Moved,
    /// An argument that `#[require]` can't read.
    Unavailable,
    /// The `Row`: its length, and its position but in a `#[require]`.
    Row,
}

impl Variable {
    fn can_change(&self) -> bool {
        matches!(self.binding, Binding::Mutable | Binding::Reference)
    }
}

impl Lowerer<'_, '_> {
    pub fn declare(&mut self, name: Option<&Ident>, binding: Binding, shape: Shape) -> usize {
        self.variables.push(Variable {
            name: name.map(Name::new),
            binding,
            shape,
        });
        self.variables.len() - 1
    }

    /// Forgets the variables that `lower` declares.
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let result = lower(self);
        self.variables.truncate(outer);
        result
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

    /// The named variables that can be seen here, from the latest.
    pub fn names(&self) -> impl Iterator<Item = (usize, &Name)> {
        let own = (self.frame.first_variable..self.variables.len()).rev();
        let visible = own.chain(self.frame.borrowed.iter().copied());
        visible.filter_map(|variable| Some((variable, self.variables[variable].name.as_ref()?)))
    }

    /// The variable that an expression is the bare name of, if it is bound so.
    pub fn bound_as(&self, binding: Binding, expr: &Expr) -> Option<usize> {
        self.variable(expr)
            .filter(|&variable| self.variables[variable].binding == binding)
    }

    pub fn read(&self, variable: usize, expr: &Expr) -> Result<Shape> {
        let name = quote::quote!(#expr);
        match self.variables[variable].binding {
            Binding::Row => Err(mistake::misplaced_row(expr, name)),
            Binding::Reference => Err(mistake::missing_dereference(expr, name)),
            Binding::Unavailable => Err(mistake::require_on_tensor(expr, name)),
            Binding::Fixed | Binding::Mutable | Binding::Moved => {
                Ok(self.variables[variable].shape.clone())
            }
        }
    }

    /// What a method, a field or an index is applied to, where a `&mut` argument needs no `*`.
    pub fn receiver(&mut self, expr: &Expr) -> Result<Shape> {
        match self.bound_as(Binding::Reference, expr) {
            Some(variable) => Ok(self.variables[variable].shape.clone()),
            None => self.expression(expr, Position::Operand),
        }
    }

    /// The values of every variable that can change.
    pub fn state(&self) -> Vec<Value> {
        let changing = self.variables.iter().filter(|each| each.can_change());
        changing.flat_map(|each| each.shape.values()).collect()
    }

    pub fn set_state(&mut self, state: &[Value]) {
        let mut values = state.iter().copied();
        let changing = self.variables.iter_mut().filter(|each| each.can_change());
        changing.for_each(|each| each.shape.refill(&mut values));
    }

    pub fn update_state(
        &mut self,
        mut state: Vec<Value>,
        slots: &[usize],
        values: impl Iterator<Item = Value>,
    ) {
        slots
            .iter()
            .zip(values)
            .for_each(|(&slot, value)| state[slot] = value);
        self.set_state(&state);
    }

    /// A `let`, which gives [`Shape::Never`] unless control goes on after it.
    pub fn local(&mut self, local: &syn::Local) -> Result<Shape> {
        let Some(init) = &local.init else {
            return Err(mistake::let_without_value(&local.pat));
        };
        let (pattern, model) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(self.annotation(&typed.ty)?)),
            pattern => (pattern, None),
        };
        let has_rest =
            |tuple: &syn::PatTuple| tuple.elems.iter().any(|item| matches!(item, Pat::Rest(_)));
        let position = match (pattern, &model) {
            _ if init.diverge.is_some() => Position::Operand,
            (_, Some(Shape::Compound(Kind::Tuple, items))) => {
                Position::Statement(Some(items.len()))
            }
            (Pat::Tuple(tuple), _) if !has_rest(tuple) => {
                Position::Statement(Some(tuple.elems.len()))
            }
            _ => Position::STATEMENT,
        };
        let mut shape = self.expression(&init.expr, position)?;
        if matches!(shape, Shape::Never) {
            return Ok(shape);
        }
        if let Some(model) = model {
            shape = self.conform(&model, shape, anchor(&init.expr))?;
        }
        match &init.diverge {
            Some((_, otherwise)) => self.let_else(pattern, shape, otherwise)?,
            None => self.bind(pattern, shape)?,
        }
        Ok(Shape::UNIT)
    }

    /// A model of a type that is written in the body.
    pub fn annotation(&mut self, ty: &syn::Type) -> Result<Shape> {
        if let Some((_, held)) = generic_argument(ty, "Option") {
            let is_some = self.builder.value(super::infer::BOOL);
            return Ok(Shape::option(is_some, self.annotation(held)?));
        }
        match ungrouped(ty) {
            syn::Type::Tuple(tuple) => {
                let items = tuple.elems.iter().map(|ty| self.annotation(ty));
                items.collect::<Result<_>>().map(Shape::tuple)
            }
            syn::Type::Infer(_) => Ok(Shape::Never),
            syn::Type::Reference(borrowed) if borrowed.mutability.is_none() => {
                self.annotation(&borrowed.elem)
            }
            syn::Type::Slice(slice) => self
                .annotation(&slice.elem)
                .map(|item| self.table_model(item)),
            syn::Type::Array(array) => {
                let items = vec![self.annotation(&array.elem)?; array_length(&array.len)?];
                Shape::Compound(Kind::Array, items).within_limit(array.span())
            }
            _ => {
                let written = self.written_type(ty)?;
                let value = self.builder.value(Some(written));
                Ok(Shape::Single(
                    self.stored_as(value, self.written_storage(ty)),
                ))
            }
        }
    }

    pub fn store(&mut self, variable: usize, shape: Shape, span: Span) -> Result<()> {
        let old = self.variables[variable].shape.clone();
        self.variables[variable].shape = self.conform(&old, shape, span)?;
        Ok(())
    }
}
