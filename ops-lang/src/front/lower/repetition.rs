//! `for` and `while`, and the variables that they carry from step to step.

use super::shape::Shape;
use super::{Lowerer, Position, peel};
use crate::DType;
use crate::front::mistake;
use crate::ir::{self, Class, Loop, Primitive, Range, Value};
use proc_macro2::Span;
use syn::{Expr, Result};

impl<'a> Lowerer<'a, '_> {
    pub fn for_loop(&mut self, repeat: &syn::ExprForLoop, position: Position) -> Result<()> {
        let (written, reversed) = match peel(&repeat.expr) {
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                (peel(&call.receiver), true)
            }
            other => (other, false),
        };
        let Expr::Range(syn::ExprRange {
            start: Some(first),
            end: Some(last),
            limits,
            ..
        }) = written
        else {
            return Err(mistake::variable_range(&repeat.expr));
        };
        let (start, end) = (self.operand(first)?, self.operand(last)?);
        if let Some(bound) = [start, end]
            .iter()
            .find(|bound| !self.constant.contains(&bound.0))
        {
            return Err(mistake::variable_range(bound.1));
        }
        self.unify(start.0, end.0, end.1)?;
        self.inference
            .classes
            .push((start.0, Class::Int, "a range".into(), start.1));
        let inclusive = matches!(limits, syn::RangeLimits::Closed(_));
        let steps = self.steps(first, last, inclusive);
        let range = Range {
            start: start.0,
            end: end.0,
            inclusive,
            reversed,
        };
        let span = repeat.for_token.span;
        self.count(range, steps, span, &mut |this, counter| {
            this.bind(&repeat.pat, Shape::Scalar(counter))?;
            let mut step = |this: &mut Self| {
                this.block(&repeat.body, position)
                    .map(|_| (Shape::UNIT, span))
            };
            match this.has_returned() {
                Some(returned) => this
                    .branch(
                        returned,
                        false,
                        [&mut |_| Ok((Shape::UNIT, span)), &mut step],
                        position,
                        span,
                    )
                    .map(drop),
                None => step(this).map(drop),
            }
        })?;
        self.check_loop_for_rows(self.bounds(first, last, inclusive))
    }

    /// Lowers a counted loop, whose `step` is given the counter.
    pub fn count(
        &mut self,
        range: Range,
        steps: super::Size,
        span: Span,
        step: &mut dyn FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let counter = self.values_like(&[range.start], span)?[0];
        self.inference.defaults.push((counter, DType::I32));
        self.constant.insert(counter);
        let (outs, carried) = self.carry(span, &mut |this| {
            let outer = this.variables.len();
            step(this, counter)?;
            this.variables.truncate(outer);
            Ok(())
        })?;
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

    pub fn while_loop(&mut self, repeat: &syn::ExprWhile, position: Position) -> Result<()> {
        let span = repeat.while_token.span;
        let mut condition = self.builder.block(&[], &[]);
        let (outs, carried) = self.carry(span, &mut |this| {
            let state = this.state();
            this.builder.begin();
            let mut test =
                |this: &mut Self| Ok((Shape::Scalar(this.condition(&repeat.cond)?), span));
            let goes_on = match this.has_returned() {
                Some(returned) => {
                    let mut stop = |this: &mut Self| {
                        Ok((
                            Shape::Scalar(this.apply(
                                Primitive::Not,
                                &[(returned, span)],
                                "",
                                span,
                            )?),
                            span,
                        ))
                    };
                    this.branch(returned, false, [&mut stop, &mut test], position, span)?
                }
                None => test(this)?.0,
            };
            condition = this.builder.end_block(&goes_on.values());
            if this.state() != state {
                return Err(mistake::assignment_in_condition(&repeat.cond));
            }
            this.block(&repeat.body, position).map(drop)
        })?;
        self.at(span);
        self.builder
            .push(&outs, ir::Expr::While { condition, carried });
        self.check_loop_for_rows(None)
    }

    /// Lowers one step of a loop, and gives the values that the loop defines.
    fn carry(
        &mut self,
        span: Span,
        step: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<(Vec<Value>, Loop<'a>)> {
        let before = self.state();
        let within = self.values_like(&before, span)?;
        self.set_state(&within);
        self.builder.begin();
        step(self)?;
        let after = self.state();
        let stmts = self.builder.end();

        // A variable that the loop only reads is carried too, since the step has its new name.
        let all = self.builder.block(&stmts, &after);
        let outs = self.values_like(&before, span)?;
        let changed: Vec<_> = (0..before.len())
            .filter(|&slot| after[slot] != within[slot])
            .collect();
        let carried = Loop {
            init: self.builder.list(&before),
            state: self.builder.list(&within),
            body: all,
        };
        self.update_state(before, &changed, changed.iter().map(|&slot| outs[slot]));
        Ok((outs, carried))
    }
}
