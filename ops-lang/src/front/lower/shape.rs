//! Tuples and arrays, which exist only while lowering: the IR has their items as separate values.

use super::Lowerer;
use crate::front::mistake;
use crate::ir::storage::Storage;
use crate::ir::{Call, Expr, Field, Type, Value};
use proc_macro2::Span;
use syn::Result;

/// What an expression gives.
#[derive(Clone, Debug)]
pub(super) enum Shape {
    Scalar(Value),
    Tuple(Vec<Shape>),
    Array(Vec<Value>),
    /// What a call returns, which is one value or a tuple according to how it is used.
    Returned(OpenCall),
    /// Nothing, since control has left by `return`.
    Never,
}

/// The place of a call in the blocks under construction.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenCall {
    pub block: usize,
    pub position: usize,
}

impl Shape {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    /// One value alone, or else a tuple.
    pub fn of(values: &[Value]) -> Self {
        match values {
            [value] => Self::Scalar(*value),
            _ => Self::Tuple(values.iter().copied().map(Self::Scalar).collect()),
        }
    }

    /// The values of a settled shape, in order.
    pub fn values(&self) -> Vec<Value> {
        match self {
            Self::Scalar(value) => vec![*value],
            Self::Tuple(items) => items.iter().flat_map(Self::values).collect(),
            Self::Array(values) => values.clone(),
            Self::Returned(_) | Self::Never => Vec::new(),
        }
    }

    /// The number of its parts, at every level.
    pub fn size(&self) -> usize {
        match self {
            Self::Tuple(items) => 1 + items.iter().map(Self::size).sum::<usize>(),
            Self::Array(values) => values.len(),
            Self::Scalar(_) | Self::Returned(_) | Self::Never => 1,
        }
    }

    /// Replaces the values, in order.
    pub fn refill(&mut self, values: &mut dyn Iterator<Item = Value>) {
        match self {
            Self::Scalar(value) => *value = values.next().unwrap_or(*value),
            Self::Tuple(items) => items.iter_mut().for_each(|item| item.refill(values)),
            Self::Array(items) => items
                .iter_mut()
                .zip(values)
                .for_each(|(item, value)| *item = value),
            Self::Returned(_) | Self::Never => {}
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Scalar(_) | Self::Returned(_) => "a single value".into(),
            Self::Tuple(items) if !items.is_empty() => format!("a tuple of {}", items.len()),
            Self::Array(items) => format!("an array of {}", items.len()),
            Self::Tuple(_) | Self::Never => "no value".into(),
        }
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
        if call.args.iter().all(|arg| self.constant.contains(arg)) {
            self.constant.insert(value);
        }
        value
    }

    pub fn one_value(&mut self, shape: Shape, span: Span) -> Result<Value> {
        match shape {
            Shape::Scalar(value) => Ok(value),
            Shape::Returned(call) => Ok(self.output(call, Field::Whole)),
            other => Err(mistake::mismatched_shape(
                span,
                "a single value",
                other.describe(),
            )),
        }
    }

    pub fn items(&mut self, shape: Shape, count: usize, span: Span) -> Result<Vec<Shape>> {
        match shape {
            Shape::Tuple(items) if items.len() == count => Ok(items),
            Shape::Returned(call) => {
                self.tables.sites[self.builder.open[call.block][call.position].site].arity =
                    Some(count);
                Ok((0..count)
                    .map(|item| Shape::Scalar(self.output(call, Field::Item(item))))
                    .collect())
            }
            other => {
                let expected = Shape::Tuple(vec![Shape::Never; count]);
                Err(mistake::mismatched_shape(
                    span,
                    expected.describe(),
                    other.describe(),
                ))
            }
        }
    }

    /// Takes each call that isn't known to give a tuple as giving one value.
    pub fn settle(&mut self, shape: Shape) -> Shape {
        match shape {
            Shape::Returned(call) => Shape::Scalar(self.output(call, Field::Whole)),
            Shape::Tuple(items) => {
                Shape::Tuple(items.into_iter().map(|item| self.settle(item)).collect())
            }
            settled => settled,
        }
    }

    /// Gives `shape` the structure and the types of the settled `model`.
    pub fn conform(&mut self, model: &Shape, shape: Shape, span: Span) -> Result<Shape> {
        let conformed = match (model, shape) {
            (Shape::Never, shape) => return Ok(self.settle(shape)),
            (_, Shape::Never) => {
                let mut zeros = model.clone();
                zeros.refill(&mut model.values().iter().map(|_| self.builder.zero(None)));
                zeros
            }
            (Shape::Tuple(models), shape) => {
                let items = models.iter().zip(self.items(shape, models.len(), span)?);
                return items
                    .map(|(model, item)| self.conform(model, item, span))
                    .collect::<Result<_>>()
                    .map(Shape::Tuple);
            }
            (Shape::Array(models), Shape::Array(items)) if models.len() == items.len() => {
                Shape::Array(items)
            }
            (Shape::Array(_), other) => {
                return Err(mistake::mismatched_shape(
                    span,
                    model.describe(),
                    other.describe(),
                ));
            }
            (_, shape) => Shape::Scalar(self.one_value(shape, span)?),
        };
        for (model, value) in model.values().into_iter().zip(conformed.values()) {
            self.unify(model, value, span)?;
        }
        Ok(conformed)
    }

    /// A model for [`conform`](Self::conform), whose values are never defined.
    pub fn model(&mut self, types: &[Type]) -> Shape {
        let model = |&ty: &Type| {
            let value = self.builder.value(Some(self.refine(ty)));
            self.stored_as(value, Storage::of(ty))
        };
        Shape::of(&types.iter().map(model).collect::<Vec<_>>())
    }
}
