//! The compounds that the macro can't see into: what a callee takes or gives, and a constant.

use super::Lowerer;
use super::shape::Shape;
use crate::DType;
use crate::front::mistake;
use crate::ir::{Access, Expr, Key, Kind, Type, Value};
use proc_macro2::Span;
use syn::Result;

/// An item of one.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub whole: Value,
    /// `None` in an array, whose items have one type.
    pub field: Option<usize>,
    pub item: Value,
    pub span: Span,
}

/// What a constant's item becomes once it has taken the type that it needs.
#[derive(Clone, Copy)]
pub(super) struct Adaptation {
    pub whole: Value,
    pub from: Value,
    pub to: Value,
}

impl Lowerer<'_, '_> {
    /// The one value of a shape that is expected to be a compound.
    pub fn unseen(&mut self, shape: Shape, expected: &str, span: Span) -> Result<Value> {
        match self.settle(shape) {
            Shape::Single(value) if self.type_of(value).is_none() => Ok(value),
            other => Err(mistake::mismatched_shape(span, expected, other.describe())),
        }
    }

    /// A shape as one value.
    pub fn pack(&mut self, shape: Shape, span: Span) -> Result<Value> {
        shape.refuse_tables("kept in a value whose type isn't written out", span)?;
        self.pack_argument(shape, span)
    }

    /// The same, but it may be a table, which only a callee takes apart again.
    pub fn pack_argument(&mut self, shape: Shape, span: Span) -> Result<Value> {
        let Shape::Compound(kind, items) = self.settle(shape.clone()) else {
            return self.one_value(shape, span);
        };
        self.at(span);
        let zero = self.builder.zero(None);
        let mut whole = self.of_kind(zero, kind, items.len(), span)?;
        for (position, item) in items.into_iter().enumerate() {
            whole = self.set(whole, (key(kind, position), None), item, span)?;
        }
        Ok(whole)
    }

    pub fn unpack(
        &mut self,
        whole: Value,
        kind: Kind,
        count: usize,
        span: Span,
    ) -> Result<Vec<Shape>> {
        let checked = self.of_kind(whole, kind, count, span)?;
        if self.of_constants.contains(&whole) {
            self.of_constants.insert(checked);
        }
        let item = |position| Shape::Single(self.get(checked, (key(kind, position), None), span));
        Ok((0..count).map(item).collect())
    }

    /// Given the index too, if the key is computed.
    pub fn get(&mut self, whole: Value, (key, index): (Key, Option<Value>), span: Span) -> Value {
        let operands: Vec<_> = [whole].into_iter().chain(index).collect();
        let item = self.access(Access::Get(key), &operands, span);
        self.note_member(whole, key, item, span);
        if !self.of_constants.contains(&whole) {
            return item;
        }
        let adapted = self.access(Access::Adapt, &[item], span);
        self.of_constants.insert(adapted);
        self.inference.adaptations.push(Adaptation {
            whole,
            from: item,
            to: adapted,
        });
        adapted
    }

    pub fn set(
        &mut self,
        whole: Value,
        (key, index): (Key, Option<Value>),
        item: Shape,
        span: Span,
    ) -> Result<Value> {
        let item = self.pack(item, span)?;
        let operands: Vec<_> = [whole, item].into_iter().chain(index).collect();
        let changed = self.access(Access::Set(key), &operands, span);
        self.note_member(whole, key, item, span);
        self.unify(whole, changed, span).map(|()| changed)
    }

    pub fn length_of(&mut self, array: Value, span: Span) -> Result<Value> {
        let length = self.access(Access::Length, &[array], span);
        self.constant.insert(length);
        self.expect(Type::Concrete(DType::U64), length, span)
            .map(|()| length)
    }

    pub fn access(&mut self, access: Access, operands: &[Value], span: Span) -> Value {
        self.at(span);
        let expr = Expr::Compound(access, self.builder.list(operands));
        let out = self.builder.define(None, expr);
        self.constant_if_all(out, operands)
    }

    fn of_kind(&mut self, whole: Value, kind: Kind, count: usize, span: Span) -> Result<Value> {
        let checked = self.access(Access::Expect(kind, count), &[whole], span);
        self.unify(whole, checked, span).map(|()| checked)
    }

    fn note_member(&mut self, whole: Value, key: Key, item: Value, span: Span) {
        let field = match key {
            Key::Field(field) => Some(field),
            Key::Item(_) | Key::Computed { .. } => None,
        };
        self.inference.members.push(Member {
            whole,
            field,
            item,
            span,
        });
    }
}

pub(in crate::front) fn key(kind: Kind, position: usize) -> Key {
    match kind {
        Kind::Array => Key::Item(position),
        Kind::Tuple | Kind::Option | Kind::Table => Key::Field(position),
    }
}
