//! Places: a variable, or a part of one. As in Rust, a place's indices are evaluated once, and what
//! it holds is read only when it is used.

use super::literal::whole_number;
use super::sequence::Ordinal;
use super::shape::Shape;
use super::variable::Binding;
use super::{Index, Lowerer, anchor, peel};
use crate::front::mistake;
use crate::ir::{Field, Key, Kind, Literal, Primitive, Value};
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, Result};

pub(super) struct Place {
    variable: usize,
    /// The way down.
    steps: Vec<(Step, Span)>,
}

/// From a tuple or an array to one of its items.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Field(usize),
    Item(usize),
    /// It is clamped.
    Computed(Value),
}

impl Place {
    /// Whether one of the two is sure to be the other, or part of it.
    pub fn overlaps(&self, other: &Self) -> bool {
        let mut steps = self.steps.iter().zip(&other.steps);
        self.variable == other.variable && steps.all(|(a, b)| a.0 == b.0)
    }
}

impl Lowerer<'_, '_> {
    /// Evaluates a place that can be written.
    pub fn place(&mut self, expr: &Expr) -> Result<Place> {
        let root = root_of(expr);
        let is_whole = std::ptr::eq(root, peel(expr));
        let variable = match root {
            Expr::Unary(star) if matches!(star.op, syn::UnOp::Deref(_)) => self
                .bound_as(Binding::Reference, &star.expr)
                .ok_or_else(|| mistake::needless_dereference(&star.op))?,
            name => self
                .variable(name)
                .ok_or_else(|| mistake::not_assignable(name))?,
        };
        match self.variables[variable].binding {
            Binding::Fixed => return Err(mistake::immutable(root, quote!(#root))),
            Binding::Moved => {
                let what = "a `move` closure that assigns to its copy";
                return Err(mistake::unsupported_expression(
                    root,
                    what,
                    "remove the `move`",
                ));
            }
            Binding::Reference if !is_whole || matches!(root, Expr::Unary(_)) => {}
            _ => drop(self.read(variable, root)?),
        }
        Ok(self.steps_down(variable, expr)?.0)
    }

    /// The place that an expression is, within its variable, and a shape like the one that it holds.
    fn steps_down(&mut self, variable: usize, expr: &Expr) -> Result<(Place, Option<Shape>)> {
        let (Expr::Field(syn::ExprField { base, .. })
        | Expr::Index(syn::ExprIndex { expr: base, .. })) = peel(expr)
        else {
            let steps = Vec::new();
            return Ok((
                Place { variable, steps },
                Some(self.variables[variable].shape.clone()),
            ));
        };
        let (mut place, holder) =
            self.nested(|| anchor(expr), |this| this.steps_down(variable, base))?;
        let (step, span) = self.step(peel(expr), holder.as_ref())?;
        place.steps.push((step, span));
        let like = match (holder, step) {
            (Some(Shape::Compound(_, items)), Step::Field(at) | Step::Item(at)) => {
                items.into_iter().nth(at)
            }
            (Some(Shape::Compound(_, items)), Step::Computed(_)) => items.into_iter().next(),
            _ => None,
        };
        Ok((place, like))
    }

    /// The last step of `a.0` or `a[i]`, given what `a` is like if that is known.
    fn step(&mut self, expr: &Expr, holder: Option<&Shape>) -> Result<(Step, Span)> {
        let index = match expr {
            Expr::Index(indexed) => &*indexed.index,
            Expr::Field(syn::ExprField {
                member: syn::Member::Unnamed(field),
                ..
            }) => {
                return Ok((Step::Field(field.index as usize), field.span));
            }
            Expr::Field(field) => {
                let instead = "use a tuple, since only a `const` can be a struct";
                return Err(mistake::unsupported_expression(
                    &field.member,
                    "a named field",
                    instead,
                ));
            }
            _ => unreachable!("nothing else is a step"),
        };
        if let Some(whole) = whole_number(index) {
            return Ok((
                Step::Item(usize::try_from(whole).unwrap_or(usize::MAX)),
                index.span(),
            ));
        }
        let (value, span) = (self.index(index)?, anchor(index));
        if let Some(Shape::Compound(Kind::Array, items)) = holder {
            let length = items.len();
            if let Some(&known) = self
                .positions
                .get(&value)
                .filter(|&&known| known < length as u64)
            {
                return Ok((Step::Item(known as usize), span));
            }
            let error = mistake::index_out_of_range(span, format_args!("an array of {length}"));
            self.check_index(value, quote!(#length), error);
        }
        Ok((Step::Computed(value), span))
    }

    /// Has rustc give the `error` if the index is known not to be below the `length`.
    pub fn check_index(
        &mut self,
        value: Value,
        length: proc_macro2::TokenStream,
        error: syn::Error,
    ) {
        let marker = self.fixed(Literal::Zero, Some(super::infer::BOOL), error.span());
        self.indices.push(Index {
            marker,
            value,
            length,
            error,
        });
    }

    /// `a.0` or `a[i]`, where `a` is `base` and isn't a constant.
    pub fn part(&mut self, expr: &Expr, base: &Expr) -> Result<Shape> {
        let root = root_of(expr);
        let name = match root {
            Expr::Unary(star) if matches!(star.op, syn::UnOp::Deref(_)) => &star.expr,
            name => name,
        };
        // An index may assign to the variable, so that is read afterwards.
        if let Some(variable) = self.variable(name) {
            self.receiver(name)?;
            let (place, _) = self.steps_down(variable, expr)?;
            return self.load(&place);
        }
        let whole = self.receiver(base)?;
        let (step, span) = self.step(expr, Some(&whole))?;
        self.take_step(whole, step, span)
    }

    pub fn load(&mut self, place: &Place) -> Result<Shape> {
        let whole = self.variables[place.variable].shape.clone();
        (place.steps.iter()).try_fold(whole, |holder, &(step, span)| {
            self.take_step(holder, step, span)
        })
    }

    pub fn take_step(&mut self, holder: Shape, step: Step, span: Span) -> Result<Shape> {
        if let Some(table) = holder.as_table() {
            let index = match step {
                Step::Field(_) => return Err(mistake::misused_table(span, "taken apart")),
                Step::Item(at) => self.ordinal(Ordinal::Known(at as u64), span),
                Step::Computed(index) => index,
            };
            return self.look_up(table, index, span);
        }
        match (holder, step) {
            (Shape::Returned(call), Step::Field(item)) => {
                Ok(Shape::Single(self.output(call, Field::Item(item))))
            }
            (Shape::Compound(Kind::Tuple, items), Step::Field(at))
            | (Shape::Compound(Kind::Array, items), Step::Item(at)) => {
                (items.get(at).cloned()).ok_or_else(|| mistake::no_such_item(span, items.len()))
            }
            (Shape::Compound(Kind::Array, items), Step::Computed(index)) => {
                let mut items = items.into_iter().enumerate();
                let first = items.next().expect("an array has an item").1;
                items.try_fold(first, |chosen, (position, item)| {
                    let is_reached = self.at_least(index, position, span)?;
                    self.choose_shape(is_reached, item, &chosen, span)
                })
            }
            (other, Step::Item(usize::MAX)) => {
                Err(mistake::index_out_of_range(span, other.describe()))
            }
            (other, _) => {
                let expected = if matches!(step, Step::Field(_)) {
                    "a tuple"
                } else {
                    "an array"
                };
                let whole = self.unseen(other, expected, span)?;
                Ok(Shape::Single(self.get(whole, self.key(step), span)))
            }
        }
    }

    pub fn key(&self, step: Step) -> (Key, Option<Value>) {
        match step {
            Step::Field(field) => (Key::Field(field), None),
            Step::Item(item) => (Key::Item(item), None),
            Step::Computed(index) => {
                let is_uniform = self.constant.contains(&index);
                (Key::Computed { is_uniform }, Some(index))
            }
        }
    }

    /// The one value in a place that is written at `span`.
    pub fn load_operand(&mut self, place: &Place, span: Span) -> Result<(Value, Span)> {
        let shape = self.load(place)?;
        Ok((self.one_value(shape, span)?, span))
    }

    /// Stores `shape`, which was written at `span`.
    pub fn store_in(&mut self, place: &Place, shape: Shape, span: Span) -> Result<()> {
        let whole = self.variables[place.variable].shape.clone();
        self.variables[place.variable].shape = self.replaced(whole, &place.steps, shape, span)?;
        Ok(())
    }

    /// `old`, with `new` at the end of the steps.
    fn replaced(
        &mut self,
        old: Shape,
        steps: &[(Step, Span)],
        new: Shape,
        span: Span,
    ) -> Result<Shape> {
        let Some((&(step, place), rest)) = steps.split_first() else {
            return self.conform(&old, new, span);
        };
        if old.as_table().is_some() {
            return Err(mistake::misused_table(place, "written"));
        }
        let item = match (&old, step) {
            // Only its types are needed.
            (Shape::Compound(Kind::Array, items), Step::Computed(_)) if rest.is_empty() => {
                items[0].clone()
            }
            _ => self.take_step(old.clone(), step, place)?,
        };
        let item = self.replaced(item, rest, new, span)?;
        let Shape::Compound(kind, mut items) = old else {
            let whole = self.one_value(old, place)?;
            return self
                .set(whole, self.key(step), item, place)
                .map(Shape::Single);
        };
        match step {
            Step::Field(at) | Step::Item(at) => items[at] = item,
            Step::Computed(index) => {
                // Item `n` is chosen when the index passes the bound before it and not its own.
                let mut pending = item.clone();
                for position in (1..items.len()).rev() {
                    let is_reached = self.at_least(index, position, span)?;
                    items[position] =
                        self.choose_shape(is_reached, pending, &items[position], span)?;
                    pending =
                        self.choose_shape(is_reached, items[position - 1].clone(), &item, span)?;
                }
                items[0] = pending;
            }
        }
        Ok(Shape::Compound(kind, items))
    }

    /// Stores `shape`, which was written at `span`, in a place, or in a tuple or an array of them.
    pub fn assign(&mut self, target: &Expr, shape: Shape, span: Span) -> Result<()> {
        let (kind, targets) = match peel(target) {
            Expr::Infer(_) => return Ok(()),
            Expr::Tuple(tuple) => (Kind::Tuple, &tuple.elems),
            Expr::Array(array) => (Kind::Array, &array.elems),
            _ => {
                let place = self.place(target)?;
                return self.store_in(&place, shape, span);
            }
        };
        let mut pairs = targets
            .iter()
            .zip(self.items(shape, kind, targets.len(), span)?);
        pairs.try_for_each(|(target, item)| self.assign(target, item, span))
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

/// What is left of an expression without its fields and indices.
fn root_of(mut expr: &Expr) -> &Expr {
    loop {
        expr = match peel(expr) {
            Expr::Field(field) => &field.base,
            Expr::Index(indexed) => &indexed.expr,
            root => return root,
        };
    }
}
