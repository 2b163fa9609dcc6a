//! `match` on values, `matches!`, `if let` and `let .. else`, each as branches on its [patterns](super::pattern).

use super::control::{LONGEST_CHAIN, result_span};
use super::coverage::Region;
use super::exit::Left;
use super::infer::BOOL;
use super::pattern::Test;
use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::front::mistake;
use crate::ir::{Literal, Value};
use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Pat, Result, Token};

/// A `match`, part of which is being lowered.
struct Matching {
    subject: Shape,
    /// What the arms so far are sure to match.
    regions: Vec<Region>,
    span: Span,
}

/// Where some arms' values go.
#[derive(Clone, Copy)]
enum Outcome {
    /// They are the last.
    Value(Position),
    /// More arms follow, so these take an exit.
    Exit(usize),
}

impl Lowerer<'_, '_> {
    pub fn match_values(&mut self, choice: &syn::ExprMatch, position: Position) -> Result<Shape> {
        let span = choice.match_token.span;
        if self.generic_named(&choice.expr).is_some() {
            return Err(mistake::misplaced_match(span));
        }
        let mut matching = Matching {
            subject: self.expression(&choice.expr, Position::Operand)?,
            regions: Vec::new(),
            span,
        };
        let shape = if choice.arms.len() <= LONGEST_CHAIN {
            self.arms(&choice.arms, &mut matching, Outcome::Value(position))?
        } else {
            let shape = self.with_exit((Left::Block, None), None, span, &mut |this| {
                let (exit, before) = (this.exits.len() - 1, this.exit_flags());
                for arms in choice.arms.chunks(LONGEST_CHAIN) {
                    this.unless_left_since(&before, Position::STATEMENT, span, &mut |this| {
                        this.arms(arms, &mut matching, Outcome::Exit(exit))
                    })?;
                }
                Ok(Shape::Never)
            })?;
            self.arrive(shape, position, span)?
        };
        (self.inference.matches).push((matching.regions, anchor(&choice.expr)));
        Ok(shape)
    }

    fn arms(
        &mut self,
        arms: &[syn::Arm],
        matching: &mut Matching,
        outcome: Outcome,
    ) -> Result<Shape> {
        let (position, unmatched) = match outcome {
            Outcome::Value(position) => (position, Shape::Never),
            Outcome::Exit(_) => (Position::STATEMENT, Shape::UNIT),
        };
        let Some((arm, rest)) = arms.split_first() else {
            return Ok(unmatched);
        };
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
            pattern => (pattern, None),
        };
        let (test, regions) = self.pattern_test(pattern, guard, matching.subject.clone())?;
        matching.regions.extend(regions);
        let (span, value_span) = (matching.span, result_span(&arm.body));
        let mut then = |this: &mut Self| {
            let shape = this.with_bindings(&test, |this| this.expression(&arm.body, position))?;
            match outcome {
                Outcome::Value(_) => Ok((shape, value_span)),
                Outcome::Exit(exit) => Ok((this.leave(exit, shape, value_span)?, value_span)),
            }
        };
        // The arms cover every value, so the last needs no test.
        if rest.is_empty() && guard.is_none() && matches!(outcome, Outcome::Value(_)) {
            return Ok(then(self)?.0);
        }
        let mut otherwise = |this: &mut Self| {
            let shape = this.nested(|| span, |this| this.arms(rest, matching, outcome))?;
            Ok((
                shape,
                rest.first().map_or(span, |next| result_span(&next.body)),
            ))
        };
        let condition = self.holds(&test, span);
        self.branch(
            condition,
            false,
            [&mut then, &mut otherwise],
            position,
            span,
        )
    }

    /// `matches!(value, pattern if guard)`.
    pub fn matches(&mut self, call: &syn::Macro) -> Result<Value> {
        let parse = |input: ParseStream| {
            let subject: Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let guard = input.parse::<Option<Token![if]>>()?;
            let guard = guard.map(|_| input.parse::<Expr>()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok((subject, pattern, guard))
        };
        let parsed = call.parse_body_with(parse);
        let (subject, pattern, guard) =
            parsed.map_err(|error| mistake::unsupported_macro(error.span()))?;
        let subject = self.expression(&subject, Position::Operand)?;
        let (test, _) = self.pattern_test(&pattern, guard.as_ref(), subject)?;
        Ok(self.holds(&test, call.path.span()))
    }

    /// `let pattern = .. else { .. }`.
    pub fn let_else(&mut self, pattern: &Pat, subject: Shape, otherwise: &Expr) -> Result<()> {
        let span = anchor(otherwise);
        let (test, _) = self.pattern_test(pattern, None, subject)?;
        let holds = self.holds(&test, span);
        let fails = self.not(holds, span)?;
        self.only_if(fails, Shape::UNIT, span, &mut |this| match this
            .expression(otherwise, Position::STATEMENT)?
        {
            Shape::Never => Ok(Shape::Never),
            _ => Err(mistake::else_goes_on(span)),
        })?;
        self.declare_names(&test);
        Ok(())
    }

    /// The condition of an `if`, a `while` or a guard, which may have `let`s.
    pub fn test(&mut self, condition: &Expr) -> Result<Test> {
        match peel(condition) {
            Expr::Let(binding) => {
                let subject = self.expression(&binding.expr, Position::Operand)?;
                Ok(self.pattern_test(&binding.pat, None, subject)?.0)
            }
            Expr::Binary(chain) if has_let(condition) => {
                let first = self.nested(|| anchor(condition), |this| this.test(&chain.left))?;
                self.and_then(first, &chain.right)
            }
            other => Ok(Test {
                holds: Some(self.condition(other)?),
                names: Vec::new(),
            }),
        }
    }

    pub fn holds(&mut self, test: &Test, span: Span) -> Value {
        (test.holds).unwrap_or_else(|| self.fixed(Literal::Int(1), Some(BOOL), span))
    }

    pub fn with_bindings<T>(&mut self, test: &Test, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.declare_names(test);
            lower(this)
        })
    }

    /// It gives what the two are sure to match too. As in Rust, the guard is tried for each alternative that matches.
    fn pattern_test(
        &mut self,
        pattern: &Pat,
        guard: Option<&Expr>,
        subject: Shape,
    ) -> Result<(Test, Vec<Region>)> {
        let (mut so_far, mut regions) = (None::<Test>, Vec::new());
        for alternative in self.ways_to_match(pattern, subject)? {
            regions.extend(alternative.regions.into_iter().filter(|_| guard.is_none()));
            let guarded = |this: &mut Self| match guard {
                Some(guard) => this.and_then(alternative.test.clone(), guard),
                None => Ok(alternative.test.clone()),
            };
            so_far = Some(match so_far {
                Some(earlier) => self.or_else(earlier, guarded, pattern)?,
                None => guarded(self)?,
            });
        }
        Ok((so_far.unwrap_or_default(), regions))
    }

    fn and_then(&mut self, mut first: Test, next: &Expr) -> Result<Test> {
        let span = anchor(next);
        let (holds, mut second) = (self.holds(&first, span), Test::default());
        let merged = self.only_if(holds, Shape::Never, span, &mut |this| {
            second = this.with_bindings(&first, |this| this.test(next))?;
            Ok(this.as_shape(&second, span))
        })?;
        let second = second.with_shape(merged);
        first.names.extend(second.names);
        Ok(Test {
            holds: second.holds,
            ..first
        })
    }

    fn or_else(
        &mut self,
        mut first: Test,
        next: impl Fn(&mut Self) -> Result<Test>,
        pattern: &Pat,
    ) -> Result<Test> {
        let span = pattern.span();
        let by_name = |test: &mut Test| test.names.sort_by_key(|name| name.0.to_string());
        by_name(&mut first);
        let (holds, kept) = (self.holds(&first, span), self.as_shape(&first, span));
        let fails = self.not(holds, span)?;
        let merged = self.only_if(fails, kept, span, &mut |this| {
            let mut second = next(this)?;
            by_name(&mut second);
            let [first, names] =
                [&first, &second].map(|test| test.names.iter().map(|name| &name.0));
            match first.eq(names) {
                true => Ok(this.as_shape(&second, span)),
                false => Err(mistake::unlike_alternatives(pattern)),
            }
        })?;
        Ok(first.with_shape(merged))
    }

    /// A test as a tuple that a branch can hand on.
    fn as_shape(&mut self, test: &Test, span: Span) -> Shape {
        let holds = Shape::Single(self.holds(test, span));
        let named = test.names.iter().map(|name| name.2.clone());
        Shape::tuple([holds].into_iter().chain(named).collect())
    }
}

impl Test {
    /// The other side of [`Lowerer::as_shape`].
    fn with_shape(mut self, shape: Shape) -> Self {
        let Shape::Compound(_, items) = shape else {
            unreachable!("a branch keeps a tuple's shape")
        };
        self.holds = Some(items[0].values()[0]);
        let named = items.into_iter().skip(1);
        (self.names.iter_mut().zip(named)).for_each(|(name, shape)| name.2 = shape);
        self
    }
}

/// Whether a condition is a `let`, or a chain of `&&` that has one.
pub(super) fn has_let(mut condition: &Expr) -> bool {
    loop {
        match peel(condition) {
            Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
                if matches!(peel(&chain.right), Expr::Let(_)) {
                    return true;
                }
                condition = &chain.left;
            }
            other => return matches!(other, Expr::Let(_)),
        }
    }
}
