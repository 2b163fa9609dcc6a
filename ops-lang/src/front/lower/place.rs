//! Places: a variable, or an item of one. As in Rust, a place's index is evaluated once, and what
//! it holds is read only when it is used.

use super::literal::whole_number;
use super::shape::Shape;
use super::variable::Access;
use super::{Index, Lowerer, Position, anchor, peel};
use crate::front::mistake;
use crate::ir::{Literal, Primitive, Value};
use proc_macro2::Span;
use quote::quote;
use syn::{Expr, Result};

pub(super) struct Place {
    variable: usize,
    /// The way down through tuples.
    fields: Vec<usize>,
    item: Option<Item>,
}

#[derive(Clone, Copy)]
enum Item {
    Fixed(usize),
    Computed(Value, Span),
}

impl Place {
    /// Whether the two are sure to be the same.
    pub fn is(&self, other: &Self) -> bool {
        let is_same_item = match (self.item, other.item) {
            (None, None) => true,
            (Some(Item::Fixed(a)), Some(Item::Fixed(b))) => a == b,
            (Some(Item::Computed(a, _)), Some(Item::Computed(b, _))) => a == b,
            _ => false,
        };
        is_same_item && (self.variable, &self.fields) == (other.variable, &other.fields)
    }
}

impl Lowerer<'_, '_> {
    /// Evaluates a place that can be written.
    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        match peel(expr) {
            Expr::Field(field) => {
                let mut place = self.place(&field.base)?;
                let whole = self.load(&place)?;
                self.field(whole, &field.member)?;
                if let syn::Member::Unnamed(field) = &field.member {
                    place.fields.push(field.index as usize);
                }
                Ok(place)
            }
            Expr::Index(indexed) if self.is_place(&indexed.expr) => {
                let length = self.array(&indexed.expr)?.len();
                let place = self.place(&indexed.expr)?;
                let item = Some(self.item_index(&indexed.index, length)?);
                Ok(Place { item, ..place })
            }
            other => self.whole_variable(other),
        }
    }

    fn whole_variable(&mut self, expr: &Expr) -> Result<Place> {
        let variable = match expr {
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
                    return Err(mistake::immutable(name, quote!(#name)));
                }
                variable
            }
        };
        Ok(Place {
            variable,
            fields: Vec::new(),
            item: None,
        })
    }

    fn item_index(&mut self, index: &Expr, length: usize) -> Result<Item> {
        match whole_number(index) {
            Some(whole) if (0..length as i128).contains(&whole) => Ok(Item::Fixed(whole as usize)),
            Some(_) => Err(mistake::no_such_item(index, length)),
            None => {
                let (value, span) = (self.index(index)?, anchor(index));
                let marker = self.fixed(Literal::Zero, Some(super::infer::BOOL), span);
                self.indices.push(Index {
                    marker,
                    value,
                    length: quote!(#length),
                    error: mistake::index_out_of_range(span, format_args!("an array of {length}")),
                });
                Ok(Item::Computed(value, span))
            }
        }
    }

    /// The tuple, array or value that a place is, or is an item of.
    fn holder(&mut self, place: &Place) -> &mut Shape {
        let whole = &mut self.variables[place.variable].shape;
        place
            .fields
            .iter()
            .fold(whole, |shape, &field| match shape {
                Shape::Tuple(items) => &mut items[field],
                _ => unreachable!("a variable keeps its shape"),
            })
    }

    pub fn load(&mut self, place: &Place) -> Result<Shape> {
        let holder = self.holder(place).clone();
        match place.item {
            Some(item) => self.pick(&holder.values(), item).map(Shape::Scalar),
            None => Ok(holder),
        }
    }

    /// The one value in a place that is written at `span`.
    pub fn load_operand(&mut self, place: &Place, span: Span) -> Result<(Value, Span)> {
        let shape = self.load(place)?;
        Ok((self.one_value(shape, span)?, span))
    }

    /// Stores `shape`, which was written at `span`.
    pub fn store_in(&mut self, place: &Place, mut shape: Shape, span: Span) -> Result<()> {
        let old = self.holder(place).clone();
        if let Some(item) = place.item {
            let value = self.one_value(shape, span)?;
            shape = Shape::Array(self.replace(old.values(), item, value, span)?);
        }
        *self.holder(place) = self.conform(&old, shape, span)?;
        Ok(())
    }

    /// Stores `shape`, which was written at `span`, in a place or a tuple of them.
    pub fn assign(&mut self, target: &Expr, shape: Shape, span: Span) -> Result<()> {
        match peel(target) {
            Expr::Infer(_) => Ok(()),
            Expr::Tuple(tuple) => {
                let items = self.items(shape, tuple.elems.len(), span)?;
                let mut pairs = tuple.elems.iter().zip(items);
                pairs.try_for_each(|(target, item)| self.assign(target, item, span))
            }
            _ => {
                let place = self.place(target)?;
                self.store_in(&place, shape, span)
            }
        }
    }

    /// An item of an array of values.
    pub fn array_item(&mut self, indexed: &syn::ExprIndex) -> Result<Value> {
        let mut items = self.array(&indexed.expr)?;
        let item = self.item_index(&indexed.index, items.len())?;
        // The index may have assigned to the array.
        if self.is_place(&indexed.expr) {
            items = self.expression(&indexed.expr, Position::Operand)?.values();
        }
        self.pick(&items, item)
    }

    /// Whether it is a variable or a field of one, which can be read again to no other effect.
    fn is_place(&self, expr: &Expr) -> bool {
        match peel(expr) {
            Expr::Field(field) => self.is_place(&field.base),
            other => self.variable(other).is_some(),
        }
    }

    /// A computed index is clamped.
    fn pick(&mut self, items: &[Value], item: Item) -> Result<Value> {
        let (index, span) = match item {
            Item::Fixed(index) => return Ok(items[index]),
            Item::Computed(index, span) => (index, span),
        };
        let mut chosen = items[0];
        for (position, &item) in items.iter().enumerate().skip(1) {
            let reached = self.at_least(index, position, span)?;
            chosen = self.choose(reached, item, chosen, span)?;
        }
        Ok(chosen)
    }

    fn replace(
        &mut self,
        mut items: Vec<Value>,
        item: Item,
        value: Value,
        span: Span,
    ) -> Result<Vec<Value>> {
        match item {
            Item::Fixed(index) => items[index] = value,
            Item::Computed(index, _) => {
                // Item `n` is chosen when the index passes the bound before it and not its own.
                let mut pending = value;
                for position in (1..items.len()).rev() {
                    let reached = self.at_least(index, position, span)?;
                    items[position] = self.choose(reached, pending, items[position], span)?;
                    pending = self.choose(reached, items[position - 1], value, span)?;
                }
                items[0] = pending;
            }
        }
        Ok(items)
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
}
