//! Ranges, arrays and their iterators, each as a count and a way to the item at any position.

use super::call::{SpannedValue, check_count};
use super::literal::whole_number;
use super::lookup::RunTimeTable;
use super::place::Step;
use super::shape::Shape;
use super::table::Named;
use super::{Lowerer, Size, anchor, peel};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Class, Kind, Literal, Primitive, Type, Value};
use proc_macro2::Span;
use quote::quote;
use syn::{Expr, Result};

pub(super) const U64: Type = Type::Concrete(DType::U64);

/// The methods that make an iterator of an array, and those that make a value of an iterator.
const SOURCES: [&str; 2] = ["iter", "into_iter"];
const CONSUMERS: [&str; 4] = ["fold", "sum", "product", "contains"];

pub(super) enum Sequence {
    Range(Bounds),
    Items(Vec<Shape>),
    Table(Named),
    Given(RunTimeTable),
    /// An array that the macro can't see into.
    Unseen(Value),
    Reversed(Box<Self>),
    Enumerated(Box<Self>),
    /// With its step, and that as rustc can evaluate it.
    Stepped(Box<Self>, Ordinal, Option<Size>),
    Zipped(Box<[Self; 2]>),
    Mapped(Box<Self>, Shape),
}

pub(super) struct Bounds {
    pub written: syn::ExprRange,
    pub start: SpannedValue,
    pub end: Option<SpannedValue>,
    pub is_inclusive: bool,
}

/// A count or a position.
#[derive(Clone, Copy)]
pub(super) enum Ordinal {
    Known(u64),
    /// A u64.
    Computed(Value),
}

impl Sequence {
    /// The most items that it has, if an array of the body's own says so.
    pub fn most(&self) -> Option<u64> {
        match self {
            Self::Range(_) | Self::Table(_) | Self::Given(_) | Self::Unseen(_) => None,
            Self::Items(items) => Some(items.len() as u64),
            Self::Zipped(both) => both.iter().filter_map(Self::most).min(),
            Self::Reversed(inner)
            | Self::Enumerated(inner)
            | Self::Stepped(inner, ..)
            | Self::Mapped(inner, _) => inner.most(),
        }
    }
}

/// Whether an expression is a range, or a chain of methods that starts at one or at `iter`.
pub(super) fn is_iterator(mut expr: &Expr) -> bool {
    loop {
        match peel(expr) {
            Expr::MethodCall(call) if SOURCES.iter().any(|name| call.method == name) => {
                return true;
            }
            Expr::MethodCall(call) if !CONSUMERS.iter().any(|name| call.method == name) => {
                expr = &call.receiver
            }
            other => return matches!(other, Expr::Range(_)),
        }
    }
}

impl Lowerer<'_, '_> {
    /// Evaluates what a `for` runs over.
    pub fn sequence(&mut self, expr: &Expr) -> Result<Sequence> {
        let span = anchor(expr);
        if let Some(table) = self.named_part(expr)? {
            return Ok(Sequence::Table(table));
        }
        match peel(expr) {
            Expr::Range(range) => self.range(range).map(Sequence::Range),
            Expr::MethodCall(call) if is_iterator(expr) => {
                self.nested(|| span, |this| this.adapted(call))
            }
            other => match self.receiver(other)? {
                Shape::Compound(Kind::Array, items) => Ok(Sequence::Items(items)),
                shape => match shape.as_table() {
                    Some(table) => Ok(Sequence::Given(table)),
                    None => self
                        .unseen(shape, "a range or an array", span)
                        .map(Sequence::Unseen),
                },
            },
        }
    }

    fn range(&mut self, range: &syn::ExprRange) -> Result<Bounds> {
        let Some(start) = &range.start else {
            return Err(mistake::unsupported_expression(
                range,
                "a loop with no start",
                "write `0..`",
            ));
        };
        let start = self.operand(start)?;
        let end = range
            .end
            .as_deref()
            .map(|end| self.operand(end))
            .transpose()?;
        if let Some((end, span)) = end {
            self.unify(start.0, end, span)?;
        }
        (self.inference.classes).push((start.0, Class::Int, "a range".into(), start.1));
        self.inference.defaults.push((start.0, DType::I32));
        Ok(Bounds {
            written: range.clone(),
            start,
            end,
            is_inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
        })
    }

    fn adapted(&mut self, call: &syn::ExprMethodCall) -> Result<Sequence> {
        let name = call.method.to_string();
        let inner = Box::new(self.sequence(&call.receiver)?);
        let arguments = match name.as_str() {
            "iter" | "into_iter" | "copied" | "cloned" | "rev" | "enumerate" => 0,
            "step_by" | "zip" | "map" => 1,
            _ => return Err(mistake::unused_iterator(&call.method)),
        };
        check_count(&call.method, call.args.len(), arguments)?;
        Ok(match name.as_str() {
            "rev" => Sequence::Reversed(inner),
            "enumerate" => Sequence::Enumerated(inner),
            "zip" => Sequence::Zipped(Box::new([*inner, self.sequence(&call.args[0])?])),
            "map" => Sequence::Mapped(inner, self.function(&call.args[0], 1)?),
            "step_by" => {
                let written = &call.args[0];
                let step = match whole_number(written).map(u64::try_from) {
                    Some(Ok(step @ 1..)) => Ordinal::Known(step),
                    Some(_) => {
                        return Err(mistake::unsupported_expression(
                            written,
                            "a step below 1",
                            "go down with `rev`",
                        ));
                    }
                    None => {
                        let (step, span) = self.operand(written)?;
                        self.expect(U64, step, span)
                            .map(|()| Ordinal::Computed(step))?
                    }
                };
                Sequence::Stepped(inner, step, self.size_of(written))
            }
            _ => *inner,
        })
    }

    /// Its count as rustc can evaluate it, if it can.
    pub fn constant_count(&self, sequence: &Sequence) -> Option<Size> {
        match sequence {
            Sequence::Range(Bounds {
                written,
                is_inclusive,
                ..
            }) => self.steps(
                written.start.as_ref()?,
                written.end.as_ref()?,
                *is_inclusive,
            ),
            Sequence::Items(items) => Some(Size::known(items.len() as u64)),
            Sequence::Table(Named { tokens, .. }) => Some(Size::symbolic(
                self.scope.around(quote!(#tokens.len() as u64)),
            )),
            Sequence::Given(_) | Sequence::Unseen(_) => None,
            Sequence::Stepped(inner, _, step) => {
                Some(self.constant_count(inner)?.div_ceil(step.as_ref()?))
            }
            Sequence::Zipped(both) => Some(
                self.constant_count(&both[0])?
                    .min(&self.constant_count(&both[1])?),
            ),
            Sequence::Reversed(inner)
            | Sequence::Enumerated(inner)
            | Sequence::Mapped(inner, _) => self.constant_count(inner),
        }
    }

    /// A range of all 2^64 values counts one short.
    pub fn count_of(&mut self, sequence: &Sequence, span: Span) -> Result<Ordinal> {
        use Primitive::{Add, Div, Sub};
        if let Some(known) = self
            .constant_count(sequence)
            .and_then(|count| count.exact())
        {
            return Ok(Ordinal::Known(known));
        }
        let count = match sequence {
            // It isn't marked as a constant, so that its loop is one that an exit ends.
            Sequence::Range(Bounds { end: None, .. }) => self.builder.literal(U64, Literal::Max),
            &Sequence::Range(Bounds {
                start,
                end: Some(end),
                is_inclusive,
                ..
            }) => {
                let comparison = if is_inclusive {
                    Primitive::Le
                } else {
                    Primitive::Lt
                };
                let has_any = self.apply(comparison, &[start, end], "a range", span)?;
                let [start, end] =
                    [start, end].map(|bound| Ordinal::Computed(self.cast(bound.0, U64, span)));
                let mut count = self.on_ordinals(Sub, end, start, span)?;
                if is_inclusive {
                    let short = self.least(count, Ordinal::Known(u64::MAX - 1), span)?;
                    count = self.on_ordinals(Add, short, Ordinal::Known(1), span)?;
                }
                self.count_if(has_any, count, span)?
            }
            Sequence::Items(_) => unreachable!("its count is known"),
            Sequence::Table(table @ Named { tokens, .. }) => {
                self.constant(quote!(#tokens.len()), None, table.span())
            }
            Sequence::Given(table) => table.length(),
            Sequence::Unseen(array) => self.length_of(*array, span)?,
            Sequence::Stepped(inner, step, _) => {
                let (all, one) = (self.count_of(inner, span)?, Ordinal::Known(1));
                let operands = [one, all].map(|each| (self.ordinal(each, span), span));
                let has_any = self.apply(Primitive::Le, &operands, "a range", span)?;
                let last = self.on_ordinals(Sub, all, one, span)?;
                let later = self.on_ordinals(Div, last, *step, span)?;
                let count = self.on_ordinals(Add, later, one, span)?;
                self.count_if(has_any, count, span)?
            }
            Sequence::Zipped(both) => {
                let (first, second) = (
                    self.count_of(&both[0], span)?,
                    self.count_of(&both[1], span)?,
                );
                return self.least(first, second, span);
            }
            Sequence::Reversed(inner)
            | Sequence::Enumerated(inner)
            | Sequence::Mapped(inner, _) => {
                return self.count_of(inner, span);
            }
        };
        self.expect(U64, count, span)
            .map(|()| Ordinal::Computed(count))
    }

    /// The item that is so far from the front, or from the back.
    pub fn item_of(
        &mut self,
        sequence: &Sequence,
        at: Ordinal,
        is_from_back: bool,
        span: Span,
    ) -> Result<Shape> {
        match (sequence, at) {
            (Sequence::Range(bounds), _) => self
                .number_of(bounds, at, is_from_back, span)
                .map(Shape::Single),
            (Sequence::Reversed(inner), _) => self.item_of(inner, at, !is_from_back, span),
            (Sequence::Mapped(inner, function), _) => {
                let item = self.item_of(inner, at, is_from_back, span)?;
                self.call_closure(function, vec![item], span)
            }
            _ if is_from_back => {
                let count = self.count_of(sequence, span)?;
                let last = self.on_ordinals(Primitive::Sub, count, Ordinal::Known(1), span)?;
                let at = self.on_ordinals(Primitive::Sub, last, at, span)?;
                self.item_of(sequence, at, false, span)
            }
            // A step that is beyond the end is one that doesn't run.
            (Sequence::Items(items), Ordinal::Known(at)) => {
                Ok(items[(at as usize).min(items.len() - 1)].clone())
            }
            (Sequence::Items(items), Ordinal::Computed(at)) => self.take_step(
                Shape::Compound(Kind::Array, items.clone()),
                Step::Computed(at),
                span,
            ),
            (Sequence::Table(table), _) => {
                let at = self.ordinal(at, span);
                Ok(Shape::Single(self.constant(
                    table.tokens.clone(),
                    Some(at),
                    table.span(),
                )))
            }
            (Sequence::Given(table), _) => {
                let at = self.ordinal(at, span);
                self.look_up(*table, at, span)
            }
            (Sequence::Unseen(array), _) => {
                let at = self.ordinal(at, span);
                self.take_step(Shape::Single(*array), Step::Computed(at), span)
            }
            (Sequence::Enumerated(inner), _) => {
                let position = self.ordinal(at, span);
                if let Ordinal::Known(known) = at {
                    self.positions.insert(position, known);
                }
                let position = Shape::Single(position);
                Ok(Shape::tuple(vec![
                    position,
                    self.item_of(inner, at, false, span)?,
                ]))
            }
            (Sequence::Stepped(inner, step, _), _) => {
                let at = self.on_ordinals(Primitive::Mul, at, *step, span)?;
                self.lone_item(inner, at, span)
            }
            (Sequence::Zipped(both), _) => {
                let items = both.iter().map(|each| self.lone_item(each, at, span));
                items.collect::<Result<_>>().map(Shape::tuple)
            }
        }
    }

    /// An item, some of whose neighbours Rust would work out and drop. That must make no difference.
    fn lone_item(&mut self, sequence: &Sequence, at: Ordinal, span: Span) -> Result<Shape> {
        let before = self.state();
        let item = self.item_of(sequence, at, false, span)?;
        match self.state() == before {
            true => Ok(item),
            false => Err(mistake::unsupported_expression(
                span,
                "a closure that assigns, before `zip` or `step_by`",
                "assign in the body of a `for`",
            )),
        }
    }

    fn number_of(
        &mut self,
        bounds: &Bounds,
        mut at: Ordinal,
        is_from_back: bool,
        span: Span,
    ) -> Result<Value> {
        let (origin, direction) = match (is_from_back, bounds.end) {
            (false, _) => (bounds.start, Primitive::Add),
            (true, Some(end)) => {
                let beyond = Ordinal::Known((!bounds.is_inclusive).into());
                at = self.on_ordinals(Primitive::Add, at, beyond, span)?;
                (end, Primitive::Sub)
            }
            (true, None) => {
                let what = "a range with no end that is reversed";
                return Err(mistake::unsupported_expression(
                    &bounds.written,
                    what,
                    "give it an end",
                ));
            }
        };
        let at = self.ordinal(at, span);
        let offset = self.builder.primitive(None, Primitive::Cast, &[at]);
        self.constant_if_all(offset, &[at]);
        self.apply(direction, &[origin, (offset, span)], "a range", span)
    }

    pub fn ordinal(&mut self, ordinal: Ordinal, span: Span) -> Value {
        match ordinal {
            Ordinal::Known(known) => self.fixed(Literal::Int(known.into()), Some(U64), span),
            Ordinal::Computed(value) => value,
        }
    }

    fn on_ordinals(
        &mut self,
        primitive: Primitive,
        a: Ordinal,
        b: Ordinal,
        span: Span,
    ) -> Result<Ordinal> {
        Ok(match (primitive, a, b) {
            (Primitive::Add, Ordinal::Known(a), Ordinal::Known(b)) => {
                Ordinal::Known(a.wrapping_add(b))
            }
            (Primitive::Sub, Ordinal::Known(a), Ordinal::Known(b)) => {
                Ordinal::Known(a.wrapping_sub(b))
            }
            (Primitive::Mul, Ordinal::Known(a), Ordinal::Known(b)) => {
                Ordinal::Known(a.wrapping_mul(b))
            }
            _ => {
                let operands = [a, b].map(|each| (self.ordinal(each, span), span));
                Ordinal::Computed(self.apply(primitive, &operands, "a count", span)?)
            }
        })
    }

    fn least(&mut self, a: Ordinal, b: Ordinal, span: Span) -> Result<Ordinal> {
        let [a, b] = [a, b].map(|each| (self.ordinal(each, span), span));
        let is_first = self.apply(Primitive::Le, &[a, b], "a count", span)?;
        self.choose(is_first, a.0, b.0, span).map(Ordinal::Computed)
    }

    fn count_if(&mut self, has_any: Value, count: Ordinal, span: Span) -> Result<Value> {
        let [count, none] = [count, Ordinal::Known(0)].map(|each| self.ordinal(each, span));
        self.choose(has_any, count, none, span)
    }
}
