//! Blocks and branches.
//!
//! A `return` that ends the function's own chain of blocks is just that chain's value. Any other is an [exit](super::exit).

use super::exit::{Code, Left};
use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::front::mistake;
use crate::ir::{self, Kind, Value};
use proc_macro2::Span;
use quote::quote;
use syn::{Expr, Result, Stmt};

/// What follows an exit, or an arm, is nested in a branch. After so many of those the nesting starts afresh.
pub(super) const LONGEST_CHAIN: usize = 16;

/// Lowers one side of a branch, and gives its shape and where that was written.
pub(super) type Side<'s, L> = dyn FnMut(&mut L) -> Result<(Shape, Span)> + 's;

impl Lowerer<'_, '_> {
    pub fn block(&mut self, block: &syn::Block, position: Position) -> Result<Shape> {
        let mut items = proc_macro2::TokenStream::new();
        for stmt in &block.stmts {
            match stmt {
                Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => {
                    items.extend(quote!(#item))
                }
                Stmt::Item(item) => {
                    return Err(mistake::unsupported_item(syn::spanned::Spanned::span(item)));
                }
                _ => {}
            }
        }
        let outer = self.scope.0.len();
        self.scope.0.extend((!items.is_empty()).then_some(items));
        let end = block.brace_token.span.close();
        let shape = self.scoped(|this| this.chains(&block.stmts, position, end));
        self.scope.0.truncate(outer);
        shape
    }

    pub fn labelled_block(&mut self, label: &syn::Label, block: &syn::Block) -> Result<Shape> {
        let exit = (Left::Block, Some(&label.name));
        self.with_exit(exit, None, value_span(block), &mut |this| {
            this.block(block, Position::STATEMENT)
        })
    }

    /// A block's statements, in runs that each have few enough exits.
    fn chains(&mut self, mut stmts: &[Stmt], position: Position, end: Span) -> Result<Shape> {
        let before = self.exit_flags();
        while let Some((chain, rest)) = split_chain(stmts, !before.is_empty()) {
            let (outer, mut declared) = (self.variables.len(), Vec::new());
            let mut hand_on = |this: &mut Self| {
                declared = this.variables[outer..].to_vec();
                Ok(Shape::tuple(
                    declared.iter().map(|each| each.shape.clone()).collect(),
                ))
            };
            let shapes =
                self.unless_left_since(&before, Position::STATEMENT, end, &mut |this| {
                    this.statements(chain, Position::STATEMENT, end, Some(&mut hand_on))
                })?;
            let Shape::Compound(_, shapes) = shapes else {
                return Ok(Shape::Never);
            };
            (declared.iter_mut().zip(shapes)).for_each(|(variable, shape)| variable.shape = shape);
            self.variables.extend(declared);
            stmts = rest;
        }
        self.unless_left_since(&before, position, end, &mut |this| {
            this.statements(stmts, position, end, None)
        })
    }

    /// Their value is that of `finish`, if there is one.
    fn statements(
        &mut self,
        stmts: &[Stmt],
        position: Position,
        end: Span,
        mut finish: Option<&mut Code<'_, Self>>,
    ) -> Result<Shape> {
        self.scoped(|this| {
            let before = this.exit_flags();
            for (index, stmt) in stmts.iter().enumerate() {
                let rest = &stmts[index + 1..];
                let is_value = rest.is_empty() && finish.is_none();
                let mut go_on = |this: &mut Self| {
                    let finish = finish.as_deref_mut();
                    this.nested(|| end, |this| this.statements(rest, position, end, finish))
                };
                let shape = match stmt {
                    Stmt::Item(_) => Shape::UNIT,
                    Stmt::Local(local) => this.local(local)?,
                    Stmt::Macro(call) if is_value && call.semi_token.is_none() => {
                        let value = this.macro_call(&call.mac)?;
                        return this.arrive(Shape::Single(value), position, end);
                    }
                    Stmt::Macro(call) => Shape::Single(this.macro_call(&call.mac)?),
                    Stmt::Expr(expr, None) if is_value => return this.expression(expr, position),
                    Stmt::Expr(expr @ Expr::Return(_), _) => {
                        return this.expression(expr, position);
                    }
                    Stmt::Expr(Expr::If(guard), _)
                        if position == Position::Tail && is_guard(guard) =>
                    {
                        return this.if_then(guard, position, &mut |this| Ok((go_on(this)?, end)));
                    }
                    Stmt::Expr(expr, _) => this.expression(expr, Position::STATEMENT)?,
                };
                if matches!(shape, Shape::Never) {
                    return Ok(shape);
                }
                if this.exit_flags() != before {
                    return this.unless_left_since(&before, position, end, &mut go_on);
                }
            }
            match finish {
                Some(finish) => finish(this),
                None => this.arrive(Shape::UNIT, position, end),
            }
        })
    }

    /// Holds a value in tail position to the return type, where it is written.
    pub fn arrive(&mut self, shape: Shape, position: Position, span: Span) -> Result<Shape> {
        if position != Position::Tail {
            return Ok(shape);
        }
        let model = self.model(&self.declaration.returned);
        self.conform(&model, shape, span)
    }

    pub fn if_else(&mut self, branch: &syn::ExprIf, position: Position) -> Result<Shape> {
        let span = branch.if_token.span;
        self.if_then(branch, position, &mut |this| match &branch.else_branch {
            Some((_, expr)) => Ok((this.expression(expr, position)?, result_span(expr))),
            None => Ok((this.arrive(Shape::UNIT, position, span)?, span)),
        })
    }

    /// An `if`, with `otherwise` for its `else`.
    fn if_then(
        &mut self,
        branch: &syn::ExprIf,
        position: Position,
        otherwise: &mut Side<'_, Self>,
    ) -> Result<Shape> {
        let (span, block) = (branch.if_token.span, &branch.then_branch);
        let (test, rare) = match peel(&branch.cond) {
            Expr::Macro(call) if call.mac.path.is_ident("rare") => {
                let inner = call.mac.parse_body();
                let inner = inner.map_err(|error| mistake::unsupported_macro(error.span()))?;
                (self.test(&inner)?, true)
            }
            other => (self.test(other)?, false),
        };
        let condition = self.holds(&test, span);
        let mut then = |this: &mut Self| {
            let shape = this.with_bindings(&test, |this| this.block(block, position))?;
            Ok((shape, value_span(block)))
        };
        self.branch(
            condition,
            rare,
            [&mut then, &mut |this| otherwise(this)],
            position,
            span,
        )
    }

    /// Lowers both sides, and merges their values and the variables that either changed.
    pub fn branch(
        &mut self,
        condition: Value,
        rare: bool,
        sides: [&mut Side<'_, Self>; 2],
        position: Position,
        span: Span,
    ) -> Result<Shape> {
        let before = self.state();
        let mut lowered = Vec::new();
        for side in sides {
            self.set_state(&before);
            self.builder.begin();
            let (mut shape, span) = side(self)?;
            if let (Shape::Returned(_), Position::Statement(Some(arity))) = (&shape, position) {
                shape = Shape::tuple(self.items(shape, Kind::Tuple, arity, span)?);
            }
            lowered.push((self.builder.end(), shape, span, self.state()));
        }
        let changed: Vec<_> = (0..before.len())
            .filter(|&slot| lowered.iter().any(|side| side.3[slot] != before[slot]))
            .collect();

        // The side that says more about the shape is the model for the other.
        let swapped = lowered[0].1.vagueness() > lowered[1].1.vagueness();
        lowered.rotate_left(swapped.into());
        let mut merged = Shape::Never;
        let mut blocks = Vec::new();
        for (stmts, shape, span, state) in lowered {
            self.builder.open.push(stmts);
            merged = self.conform(&merged, shape, span)?;
            let results: Vec<_> = merged
                .values()
                .into_iter()
                .chain(changed.iter().map(|&slot| state[slot]))
                .collect();
            blocks.push(self.builder.end_block(&results));
        }
        blocks.rotate_left(swapped.into());

        let outs = self.values_like(blocks[0].results, span)?;
        self.at(span);
        self.builder.push(
            &outs,
            ir::Expr::If {
                condition,
                rare,
                then: blocks[0],
                otherwise: blocks[1],
            },
        );
        let mut outs = outs.into_iter();
        merged.refill(&mut outs);
        self.update_state(before, &changed, outs);
        Ok(merged)
    }

    /// `if condition { code } else { otherwise }`, where the second is already computed.
    pub fn only_if(
        &mut self,
        condition: Value,
        otherwise: Shape,
        span: Span,
        code: &mut Code<'_, Self>,
    ) -> Result<Shape> {
        let mut then = |this: &mut Self| Ok((code(this)?, span));
        let sides: [&mut Side<'_, Self>; 2] = [&mut then, &mut |_| Ok((otherwise.clone(), span))];
        self.branch(condition, false, sides, Position::STATEMENT, span)
    }

    pub fn values_like(&mut self, models: &[Value], span: Span) -> Result<Vec<Value>> {
        let like = |&model: &Value| {
            let value = self.builder.value(None);
            self.unify(model, value, span).map(|()| value)
        };
        models.iter().map(like).collect()
    }

    /// Lowers a whole body, and gives its returned values.
    pub fn body(&mut self, body: &Expr) -> Result<Vec<Value>> {
        let span = anchor(body);
        let model = self.model(&self.declaration.returned);
        let exit = (Left::Function, None);
        let shape =
            self.with_exit_if_used(exit, Some(model.clone()), (body, span), &mut |this| {
                this.expression(body, Position::Tail)
            })?;
        Ok(self.conform(&model, shape, span)?.values())
    }
}

/// The first statements that have [`LONGEST_CHAIN`] exits among them, and the rest, if there are more.
fn split_chain(stmts: &[Stmt], may_exit: bool) -> Option<(&[Stmt], &[Stmt])> {
    if !may_exit || stmts.len() <= LONGEST_CHAIN {
        return None;
    }
    let kinds = [Left::Function, Left::Loop, Left::Step];
    let mut exiting =
        (0..stmts.len()).filter(|&at| kinds.iter().any(|left| left.may_be_by(&stmts[at])));
    exiting.nth(LONGEST_CHAIN).map(|at| stmts.split_at(at))
}

/// Whether this is `if condition { ..; return .. }` with no `else`.
fn is_guard(branch: &syn::ExprIf) -> bool {
    branch.else_branch.is_none()
        && matches!(
            branch.then_branch.stmts.last(),
            Some(Stmt::Expr(Expr::Return(_), _))
        )
}

/// Where an expression's value is written.
pub(super) fn result_span(expr: &Expr) -> Span {
    match expr {
        Expr::Block(block) => value_span(&block.block),
        other => anchor(other),
    }
}

fn value_span(block: &syn::Block) -> Span {
    match block.stmts.last() {
        Some(Stmt::Expr(expr, None)) => anchor(expr),
        _ => block.brace_token.span.close(),
    }
}
