//! Runs over a [sequence](super::sequence): for a `for`, a `fold`, a `sum`, a `product`, or an array's `map`.

use super::call::{SpannedValue, check_count};
use super::place::Step;
use super::sequence::{Bounds, Ordinal, Sequence, U64};
use super::shape::Shape;
use super::variable::Binding;
use super::{Lowerer, Position, Size, anchor};
use crate::front::mistake;
use crate::ir::{Access, Kind, Literal, Primitive, Range, Value};
use proc_macro2::Span;
use quote::quote;
use syn::Result;

/// Lowers one step, given its item.
type Visit<'v, L> = dyn FnMut(&mut L, Shape) -> Result<()> + 'v;

impl Lowerer<'_, '_> {
    pub fn for_each(
        &mut self,
        sequence: &Sequence,
        span: Span,
        visit: &mut Visit<'_, Self>,
    ) -> Result<()> {
        // A plain range counts in its own type.
        let (inner, is_reversed) = match sequence {
            Sequence::Reversed(inner) => (&**inner, true),
            forward => (forward, false),
        };
        if let Sequence::Range(
            bounds @ Bounds {
                start,
                end: Some(end),
                ..
            },
        ) = inner
        {
            if self.constant.contains(&start.0) && self.constant.contains(&end.0) {
                let range = Range {
                    start: start.0,
                    end: end.0,
                    inclusive: bounds.is_inclusive,
                    reversed: is_reversed,
                };
                let steps = self.constant_count(inner).unwrap_or(Size::known(1));
                self.count(range, steps, span, &mut |this, counter| {
                    visit(this, Shape::Single(counter))
                })?;
                return self.check_loop_for_rows(self.bounds(&bounds.written));
            }
            if !is_reversed && !bounds.is_inclusive {
                return self.count_up(*start, *end, span, &mut |this, counter| {
                    visit(this, Shape::Single(counter))
                });
            }
        }
        let count = self.count_of(sequence, span)?;
        let mut visit_at = |this: &mut Self, at: Ordinal| {
            this.scoped(|this| {
                let item = this.item_of(sequence, at, false, span)?;
                visit(this, item)
            })
        };
        if let Some(most) = sequence.most() {
            return self.unroll(most, count, span, &mut visit_at);
        }
        let [start, end] = [Ordinal::Known(0), count].map(|bound| self.ordinal(bound, span));
        let mut step = |this: &mut Self, at: Value| visit_at(this, Ordinal::Computed(at));
        if !self.constant.contains(&end) {
            return self.count_up((start, span), (end, span), span, &mut step);
        }
        let range = Range {
            start,
            end,
            inclusive: false,
            reversed: false,
        };
        let steps = self.constant_count(sequence);
        let bounds = steps
            .as_ref()
            .map(|steps| quote!((0, (#steps) as i128 - 1)));
        self.count(range, steps.unwrap_or(Size::known(1)), span, &mut step)?;
        self.check_loop_for_rows(bounds)
    }

    /// Writes out each step, so that none has to pick its item.
    fn unroll(
        &mut self,
        most: u64,
        count: Ordinal,
        span: Span,
        step: &mut dyn FnMut(&mut Self, Ordinal) -> Result<()>,
    ) -> Result<()> {
        let before = self.exit_flags();
        let most = if let Ordinal::Known(count) = count {
            count
        } else {
            most
        };
        for at in (0..most).map(Ordinal::Known) {
            let mut step = |this: &mut Self| step(this, at).map(|()| Shape::UNIT);
            self.unless_left_since(&before, Position::STATEMENT, span, &mut |this| {
                let Ordinal::Computed(count) = count else {
                    return step(this);
                };
                let operands = [(this.ordinal(at, span), span), (count, span)];
                let is_within = this.apply(Primitive::Lt, &operands, "a count", span)?;
                this.only_if(is_within, Shape::UNIT, span, &mut step)
            })?;
        }
        Ok(())
    }

    /// `start..end`, which may differ from element to element.
    fn count_up(
        &mut self,
        start: SpannedValue,
        end: SpannedValue,
        span: Span,
        step: &mut dyn FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        self.scoped(|this| {
            let counter = this.declare(None, Binding::Mutable, Shape::Single(start.0));
            let now = |this: &Self| (this.variables[counter].shape.values()[0], span);
            let mut is_within =
                |this: &mut Self| this.apply(Primitive::Lt, &[now(this), end], "a range", span);
            this.repeat_while(&mut is_within, span, &mut |this| {
                let (at, one) = (now(this), this.number(Literal::Int(1), None, span));
                let next = this.apply(Primitive::Add, &[at, (one, span)], "a range", span)?;
                this.store(counter, Shape::Single(next), span)?;
                step(this, at.0).map(|()| Shape::UNIT)
            })
        })
    }

    /// Gives what `step` makes of `first` and each item in turn.
    fn accumulate(
        &mut self,
        sequence: &Sequence,
        first: Shape,
        span: Span,
        step: &mut dyn FnMut(&mut Self, Shape, Shape) -> Result<Shape>,
    ) -> Result<Shape> {
        self.scoped(|this| {
            let first = this.settle(first);
            let so_far = this.declare(None, Binding::Mutable, first);
            this.for_each(sequence, span, &mut |this, item| {
                let next = step(this, this.variables[so_far].shape.clone(), item)?;
                this.store(so_far, next, span)
            })?;
            Ok(this.variables[so_far].shape.clone())
        })
    }

    /// A method whose receiver is an iterator.
    pub fn iterator_method(&mut self, call: &syn::ExprMethodCall) -> Result<Shape> {
        let (name, span) = (&call.method, call.method.span());
        let (primitive, identity) = match name.to_string().as_str() {
            "fold" => return self.fold(call),
            // As in Rust, the sum of no floats is -0.
            "sum" => (Primitive::Add, 0),
            "product" => (Primitive::Mul, 1),
            _ => {
                return self
                    .sequence(&call.receiver)
                    .and(Err(mistake::unused_iterator(name)));
            }
        };
        check_count(name, call.args.len(), 0)?;
        let (sequence, what) = (self.sequence(&call.receiver)?, format!("`{name}`"));
        let mut first = self.number(Literal::Int(identity), None, span);
        if identity == 0 {
            first = self.apply(Primitive::Neg, &[(first, span)], &what, span)?;
        }
        for written in call.turbofish.iter().flat_map(|types| &types.args) {
            let syn::GenericArgument::Type(ty) = written else {
                return Err(mistake::unsupported_type(written));
            };
            let model = self.annotation(ty)?;
            self.conform(&model, Shape::Single(first), span)?;
        }
        self.accumulate(
            &sequence,
            Shape::Single(first),
            span,
            &mut |this, so_far, item| {
                let operands = [
                    (this.one_value(so_far, span)?, span),
                    (this.one_value(item, span)?, span),
                ];
                this.apply(primitive, &operands, &what, span)
                    .map(Shape::Single)
            },
        )
    }

    fn fold(&mut self, call: &syn::ExprMethodCall) -> Result<Shape> {
        check_count(&call.method, call.args.len(), 2)?;
        let sequence = self.sequence(&call.receiver)?;
        let first = self.expression(&call.args[0], Position::Operand)?;
        let (function, span) = (self.function(&call.args[1], 2)?, anchor(&call.args[1]));
        self.accumulate(
            &sequence,
            first,
            call.method.span(),
            &mut |this, so_far, item| this.call_closure(&function, vec![so_far, item], span),
        )
    }

    pub fn map_array(&mut self, array: Shape, call: &syn::ExprMethodCall) -> Result<Shape> {
        check_count(&call.method, call.args.len(), 1)?;
        let (function, span) = (self.function(&call.args[0], 1)?, call.method.span());
        if let Shape::Compound(Kind::Array, items) = array {
            let mapped = items
                .into_iter()
                .map(|item| Ok((self.call_closure(&function, vec![item], span)?, span)));
            let mapped = mapped.collect::<Result<_>>()?;
            return self.array_of(mapped, span);
        }
        let array = self.unseen(array, "an array or an `Option`", span)?;
        let zeros = Shape::Single(self.access(Access::Zeros, &[array], span));
        let sequence = Sequence::Enumerated(Box::new(Sequence::Unseen(array)));
        self.accumulate(&sequence, zeros, span, &mut |this, so_far, pair| {
            let mut pair = this.items(pair, Kind::Tuple, 2, span)?;
            let at = Step::Computed(this.one_value(pair.remove(0), span)?);
            let (item, so_far) = (
                this.call_closure(&function, pair, span)?,
                this.one_value(so_far, span)?,
            );
            this.set(so_far, this.key(at), item, span)
                .map(Shape::Single)
        })
    }

    /// `len`, of an array or a table.
    pub fn length(&mut self, array: &syn::Expr, span: Span) -> Result<Value> {
        let array = self.sequence(array)?;
        let count = self.count_of(&array, span)?;
        let length = self.ordinal(count, span);
        self.expect(U64, length, span).map(|()| length)
    }
}
