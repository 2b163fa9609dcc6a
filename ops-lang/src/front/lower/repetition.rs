//! Loops, and the variables that they carry from step to step.

use super::exit::{Code, Left};
use super::infer::BOOL;
use super::matching::has_let;
use super::shape::Shape;
use super::{Lowerer, Position, Size};
use crate::DType;
use crate::front::mistake;
use crate::ir::{self, Block, Literal, Loop, Range, Value};
use proc_macro2::Span;
use syn::{Label, Result};

/// A loop, once its step has been lowered.
struct Carried<'a> {
    outs: Vec<Value>,
    carried: Loop<'a>,
    /// The flags of the exits that a step may take, as the next step sees them.
    exit_flags: Vec<Value>,
}

impl<'a> Lowerer<'a, '_> {
    pub fn for_loop(&mut self, repeat: &syn::ExprForLoop) -> Result<Shape> {
        let (span, label) = (repeat.for_token.span, repeat.label.as_ref());
        let sequence = self.sequence(&repeat.expr)?;
        self.with_exit_if_used(
            exit(Left::Loop, label),
            Some(Shape::UNIT),
            (&repeat.body, span),
            &mut |this| {
                this.for_each(&sequence, span, &mut |this, item| {
                    this.bind(&repeat.pat, item)?;
                    this.loop_body(&repeat.body, label, span).map(drop)
                })?;
                Ok(Shape::UNIT)
            },
        )
    }

    pub fn while_loop(&mut self, repeat: &syn::ExprWhile) -> Result<Shape> {
        let (span, label) = (repeat.while_token.span, repeat.label.as_ref());
        if has_let(&repeat.cond) {
            return self.while_let(repeat);
        }
        let mut condition = |this: &mut Self| {
            let state = this.state();
            let goes_on = this.condition(&repeat.cond)?;
            match this.state() == state {
                true => Ok(goes_on),
                false => Err(mistake::assignment_in_condition(&repeat.cond)),
            }
        };
        self.with_exit_if_used(
            exit(Left::Loop, label),
            Some(Shape::UNIT),
            (&repeat.body, span),
            &mut |this| {
                this.repeat_while(&mut condition, span, &mut |this| {
                    this.loop_body(&repeat.body, label, span)
                })?;
                Ok(Shape::UNIT)
            },
        )
    }

    fn while_let(&mut self, repeat: &syn::ExprWhile) -> Result<Shape> {
        let (span, label) = (repeat.while_token.span, repeat.label.as_ref());
        self.until_left(label, Some(Shape::UNIT), span, &mut |this| {
            let test = this.test(&repeat.cond)?;
            let (holds, exit) = (this.holds(&test, span), this.exits.len() - 1);
            let mut step = |this: &mut Self| {
                let shape =
                    this.with_bindings(&test, |this| this.loop_body(&repeat.body, label, span))?;
                Ok((shape, span))
            };
            let mut stop = |this: &mut Self| Ok((this.leave(exit, Shape::UNIT, span)?, span));
            this.branch(
                holds,
                false,
                [&mut step, &mut stop],
                Position::STATEMENT,
                span,
            )
        })
    }

    pub fn endless_loop(&mut self, repeat: &syn::ExprLoop) -> Result<Shape> {
        let (span, label) = (repeat.loop_token.span, repeat.label.as_ref());
        self.until_left(label, None, span, &mut |this| {
            this.loop_body(&repeat.body, label, span)
        })
    }

    /// Repeats a step until it takes an exit.
    fn until_left(
        &mut self,
        label: Option<&Label>,
        model: Option<Shape>,
        span: Span,
        step: &mut Code<'_, Self>,
    ) -> Result<Shape> {
        self.with_exit(exit(Left::Loop, label), model, span, &mut |this| {
            let before = this.exit_flags();
            this.repeat_while(
                &mut |this| Ok(this.fixed(Literal::Int(1), Some(BOOL), span)),
                span,
                step,
            )?;
            match this.exit_flags() == before {
                true => Err(mistake::endless_loop(span)),
                false => Ok(Shape::Never),
            }
        })
    }

    fn loop_body(&mut self, body: &syn::Block, label: Option<&Label>, span: Span) -> Result<Shape> {
        self.with_exit_if_used(
            exit(Left::Step, label),
            Some(Shape::UNIT),
            (body, span),
            &mut |this| this.block(body, Position::STATEMENT).map(|_| Shape::UNIT),
        )
    }

    /// Lowers a loop whose bounds are the same for every element, and whose `step` is given the counter.
    pub fn count(
        &mut self,
        range: Range,
        steps: Size,
        span: Span,
        step: &mut dyn FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let counter = self.values_like(&[range.start], span)?[0];
        self.inference.defaults.push((counter, DType::I32));
        self.constant.insert(counter);
        let Carried {
            outs,
            mut carried,
            exit_flags,
        } = self.carry(span, &mut |this| step(this, counter).map(|()| Shape::UNIT))?;
        // It makes all its steps, but those after an exit change nothing.
        if !exit_flags.is_empty() {
            let mut results = carried.state.to_vec();
            let changed: Vec<_> = (0..results.len())
                .filter(|&slot| carried.body.results[slot] != results[slot])
                .collect();
            let of_changed =
                |values: &[Value]| Vec::from_iter(changed.iter().map(|&slot| values[slot]));
            let body = self
                .builder
                .block(carried.body.stmts, &of_changed(carried.body.results));
            self.builder.begin();
            let next = self.unless_any(&exit_flags, body, &of_changed(carried.state), span)?;
            (changed.iter().zip(next)).for_each(|(&slot, value)| results[slot] = value);
            carried.body = self.builder.end_block(&results);
        }
        self.at(span).steps = Some(steps);
        self.builder.push(
            &outs,
            ir::Expr::For {
                range,
                counter,
                carried,
            },
        );
        Ok(())
    }

    /// Lowers a loop that each element leaves in its own time.
    pub fn repeat_while(
        &mut self,
        test: &mut dyn FnMut(&mut Self) -> Result<Value>,
        span: Span,
        step: &mut Code<'_, Self>,
    ) -> Result<()> {
        let mut condition = self.builder.block(&[], &[]);
        let Carried {
            outs,
            carried,
            exit_flags,
        } = self.carry(span, &mut |this| {
            this.builder.begin();
            let goes_on = test(this)?;
            condition = this.builder.end_block(&[goes_on]);
            step(this)
        })?;
        if !exit_flags.is_empty() {
            self.builder.begin();
            let stop = self.builder.zero(BOOL);
            let goes_on = self.unless_any(&exit_flags, condition, &[stop], span)?;
            condition = self.builder.end_block(&goes_on);
        }
        self.at(span);
        self.builder
            .push(&outs, ir::Expr::While { condition, carried });
        self.check_loop_for_rows(None)
    }

    /// The results of a block, or the values `instead` where any of the flags is set.
    fn unless_any(
        &mut self,
        flags: &[Value],
        block: Block<'a>,
        instead: &[Value],
        span: Span,
    ) -> Result<Vec<Value>> {
        let condition = self.any_flag(flags.iter().copied(), span);
        let outs = self.values_like(instead, span)?;
        self.at(span);
        let branch = ir::Expr::If {
            condition: condition.expect("there is a flag"),
            rare: false,
            then: self.builder.block(&[], instead),
            otherwise: block,
        };
        self.builder.push(&outs, branch);
        Ok(outs)
    }

    /// Lowers one step of a loop, and leaves the variables as they are after the last.
    fn carry(&mut self, span: Span, step: &mut Code<'_, Self>) -> Result<Carried<'a>> {
        let before = self.state();
        let within = self.values_like(&before, span)?;
        self.set_state(&within);
        let flags = self.exit_flags();
        self.builder.begin();
        self.scoped(|this| step(this))?;
        let after = self.state();
        let flags = flags.into_iter().zip(self.exit_flags());
        let exit_flags = flags
            .filter(|(then, now)| then != now)
            .map(|flag| flag.0)
            .collect();

        // A variable that the loop only reads is carried too, since the step has its new name.
        let carried = Loop {
            body: self.builder.end_block(&after),
            init: self.builder.list(&before),
            state: self.builder.list(&within),
        };
        let outs = self.values_like(&before, span)?;
        let changed: Vec<_> = (0..before.len())
            .filter(|&slot| after[slot] != within[slot])
            .collect();
        self.update_state(before, &changed, changed.iter().map(|&slot| outs[slot]));
        Ok(Carried {
            outs,
            carried,
            exit_flags,
        })
    }
}

fn exit(left: Left, label: Option<&Label>) -> (Left, Option<&syn::Lifetime>) {
    (left, label.map(|label| &label.name))
}
