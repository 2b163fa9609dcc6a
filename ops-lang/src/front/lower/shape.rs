//! What an expression gives. The IR has the items of a body's tuples, arrays and `Option`s as separate values.

use super::Lowerer;
use super::closure::Closure;
use crate::front::declaration::Written;
use crate::front::mistake;
use crate::ir::storage::Storage;
use crate::ir::{Call, Expr, Field, Kind, Value};
use proc_macro2::Span;
use std::rc::Rc;
use syn::Result;

/// Tuples of tuples could otherwise double in size with each statement.
const MAX_SIZE: usize = 512;

#[derive(Clone)]
pub(super) enum Shape {
    /// A number, or a [compound](super::compound) that the macro can't see into.
    Single(Value),
    Compound(Kind, Vec<Shape>),
    /// With the variables that it has copied.
    Closure(Rc<Closure>, Vec<Shape>),
    /// What a call returns, which is one value or a tuple according to how it is used.
    Returned(OpenCall),
    /// Nothing, since control has left, or since it is what a `None` holds.
    Never,
}

/// The place of a call in the blocks under construction.
#[derive(Clone, Copy)]
pub(super) struct OpenCall {
    pub block: usize,
    pub position: usize,
}

impl Shape {
    pub const UNIT: Self = Self::tuple(Vec::new());

    pub const fn tuple(items: Vec<Self>) -> Self {
        Self::Compound(Kind::Tuple, items)
    }

    pub fn option(is_some: Value, held: Self) -> Self {
        Self::Compound(Kind::Option, vec![Self::Single(is_some), held])
    }

    /// One alone, or else a tuple.
    pub fn of(items: impl IntoIterator<Item = Self>) -> Self {
        match <[_; 1]>::try_from(Vec::from_iter(items)) {
            Ok([only]) => only,
            Err(items) => Self::tuple(items),
        }
    }

    /// That of a declared type, given the value of each of its leaves.
    pub fn written(written: &Written, leaves: &mut dyn Iterator<Item = Value>) -> Self {
        match written.items() {
            None => Self::Single(leaves.next().expect("each leaf has a value")),
            Some((kind, items)) => {
                let items = items.iter().map(|item| Self::written(item, leaves));
                Self::Compound(kind, items.collect())
            }
        }
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Compound(_, parts) | Self::Closure(_, parts) => parts,
            Self::Single(_) | Self::Returned(_) | Self::Never => &[],
        }
    }

    /// The values of a settled shape, in order.
    pub fn values(&self) -> Vec<Value> {
        match self {
            Self::Single(value) => vec![*value],
            _ => self.parts().iter().flat_map(Self::values).collect(),
        }
    }

    /// Itself, unless it has too many parts.
    pub fn within_limit(self, span: Span) -> Result<Self> {
        fn size(shape: &Shape) -> usize {
            1 + shape.parts().iter().map(size).sum::<usize>()
        }
        match size(&self) {
            ..=MAX_SIZE => Ok(self),
            _ => Err(mistake::unsupported_expression(
                span,
                format_args!("over {MAX_SIZE} values in one"),
                "use separate variables, or a `const` table",
            )),
        }
    }

    /// Replaces the values, in order.
    pub fn refill(&mut self, values: &mut dyn Iterator<Item = Value>) {
        match self {
            Self::Single(value) => *value = values.next().unwrap_or(*value),
            Self::Compound(_, parts) | Self::Closure(_, parts) => {
                parts.iter_mut().for_each(|part| part.refill(values))
            }
            Self::Returned(_) | Self::Never => {}
        }
    }

    /// How little it says of its structure.
    pub fn vagueness(&self) -> usize {
        match self {
            Self::Never => usize::MAX,
            Self::Returned(_) => usize::MAX / 2,
            _ => (self.parts().iter().map(Self::vagueness).max()).map_or(0, |most| most / 4),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Single(_) | Self::Returned(_) => "a single value".into(),
            Self::Compound(kind, items) => describe(*kind, items.len()),
            Self::Closure(..) => "a closure".into(),
            Self::Never => "no value".into(),
        }
    }
}

fn describe(kind: Kind, count: usize) -> String {
    match kind {
        Kind::Tuple if count == 0 => "no value".into(),
        Kind::Tuple => format!("a tuple of {count}"),
        Kind::Array => format!("an array of {count}"),
        Kind::Option => "an `Option`".into(),
        Kind::Table => "a table".into(),
    }
}

impl Lowerer<'_, '_> {
    /// The value of one output of a call, which the call defines from now on.
    pub fn output(&mut self, open: OpenCall, field: Field) -> Value {
        let mut stmt = self.builder.open[open.block][open.position];
        let Expr::Call(call) = stmt.expr else {
            unreachable!("an open call is a call")
        };
        if let Some(known) = call.fields.iter().position(|&known| known == field) {
            return stmt.outs[known];
        }
        let value = self.builder.value(None);
        stmt.outs = self.builder.list(&[stmt.outs, &[value]].concat());
        stmt.expr = Expr::Call(Call {
            fields: self.builder.list(&[call.fields, &[field]].concat()),
            ..call
        });
        self.builder.open[open.block][open.position] = stmt;
        self.inference.opaque.push(value);
        self.constant_if_all(value, call.args)
    }

    pub fn one_value(&mut self, shape: Shape, span: Span) -> Result<Value> {
        match shape {
            Shape::Single(value) => Ok(value),
            Shape::Returned(call) => Ok(self.output(call, Field::Whole)),
            Shape::Closure(..) => Err(mistake::closure_as_value(span)),
            other => Err(mistake::mismatched_shape(
                span,
                "a single value",
                other.describe(),
            )),
        }
    }

    /// Those of a compound that must have this kind, and so many.
    pub fn items(
        &mut self,
        shape: Shape,
        kind: Kind,
        count: usize,
        span: Span,
    ) -> Result<Vec<Shape>> {
        match shape {
            Shape::Compound(found, items) if (found, items.len()) == (kind, count) => Ok(items),
            Shape::Returned(call) if kind == Kind::Tuple => {
                self.tables.sites[self.builder.open[call.block][call.position].site].arity =
                    Some(count);
                Ok((0..count)
                    .map(|item| Shape::Single(self.output(call, Field::Item(item))))
                    .collect())
            }
            other => {
                let whole = self.unseen(other, &describe(kind, count), span)?;
                self.unpack(whole, kind, count, span)
            }
        }
    }

    /// Takes each call that isn't known to give a tuple as giving one value, and has each `None` hold one.
    pub fn settle(&mut self, shape: Shape) -> Shape {
        let mut settle_all = |parts: Vec<Shape>| {
            let settle = |part| match part {
                Shape::Never => Shape::Single(self.builder.zero(None)),
                part => self.settle(part),
            };
            parts.into_iter().map(settle).collect()
        };
        match shape {
            Shape::Compound(kind, items) => Shape::Compound(kind, settle_all(items)),
            Shape::Closure(closure, copies) => Shape::Closure(closure, settle_all(copies)),
            Shape::Returned(call) => Shape::Single(self.output(call, Field::Whole)),
            settled => settled,
        }
    }

    /// Gives `shape` the structure and the types of the `model`, wherever that isn't [`Shape::Never`].
    pub fn conform(&mut self, model: &Shape, shape: Shape, span: Span) -> Result<Shape> {
        let conformed = match (model, shape) {
            (Shape::Never, shape) => return Ok(self.settle(shape)),
            (_, Shape::Never) => {
                let mut zeros = model.clone();
                zeros.refill(&mut model.values().iter().map(|_| self.builder.zero(None)));
                zeros
            }
            (&Shape::Compound(kind, ref models), shape) => {
                let items = models
                    .iter()
                    .zip(self.items(shape, kind, models.len(), span)?);
                let items = items.map(|(model, item)| self.conform(model, item, span));
                return Ok(Shape::Compound(kind, items.collect::<Result<_>>()?));
            }
            (Shape::Closure(..), _) => return Err(mistake::closure_as_value(span)),
            (&Shape::Single(model), shape @ Shape::Compound(..)) if !self.is_number(model) => {
                Shape::Single(self.pack(shape, span)?)
            }
            (_, shape) => Shape::Single(self.one_value(shape, span)?),
        };
        for (model, value) in model.values().into_iter().zip(conformed.values()) {
            self.unify(model, value, span)?;
        }
        Ok(conformed)
    }

    /// `if condition { then } else { otherwise }`, for two settled shapes of one structure.
    pub fn choose_shape(
        &mut self,
        condition: Value,
        mut then: Shape,
        otherwise: &Shape,
        span: Span,
    ) -> Result<Shape> {
        let pairs = then.values().into_iter().zip(otherwise.values());
        let chosen = pairs.map(|(then, otherwise)| self.choose(condition, then, otherwise, span));
        then.refill(&mut chosen.collect::<Result<Vec<_>>>()?.into_iter());
        Ok(then)
    }

    /// A model for [`conform`](Self::conform), whose values are never defined.
    pub fn model(&mut self, types: &[Written]) -> Shape {
        let leaves = types.iter().flat_map(Written::leaves);
        let mut values = leaves.map(|ty| {
            let value = self.builder.value(Some(self.refine(ty)));
            self.stored_as(value, Storage::of(ty))
        });
        Shape::of(types.iter().map(|ty| Shape::written(ty, &mut values)))
    }
}
