//! Blocks, branches and `return`.
//!
//! Lanes can't leave early. A `return` that ends the function's own chain of blocks is just that
//! chain's value; any other sets two hidden variables, and what follows runs only where it didn't.

use super::infer::BOOL;
use super::shape::Shape;
use super::variable::Access;
use super::{Lowerer, Position, anchor, peel};
use crate::front::mistake;
use crate::ir::{self, Literal, Value};
use proc_macro2::Span;
use quote::quote;
use syn::{Expr, Result, Stmt};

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
        let shape = self.statements(&block.stmts, position, block.brace_token.span.close());
        self.scope.0.truncate(outer);
        shape
    }

    fn statements(&mut self, stmts: &[Stmt], position: Position, end: Span) -> Result<Shape> {
        let outer = self.variables.len();
        let shape = self.sequence(stmts, position, end);
        self.variables.truncate(outer);
        shape
    }

    fn sequence(&mut self, stmts: &[Stmt], position: Position, end: Span) -> Result<Shape> {
        let inner = if position == Position::Operand {
            position
        } else {
            Position::Statement(None)
        };
        let returned_before = self.has_returned();
        for (index, stmt) in stmts.iter().enumerate() {
            let rest = &stmts[index + 1..];
            let mut go_on = |this: &mut Self| {
                Ok((
                    this.nested(|| end, |this| this.statements(rest, position, end))?,
                    end,
                ))
            };
            let goes_on = match stmt {
                Stmt::Item(_) => true,
                Stmt::Local(local) => self.local(local, inner)?,
                Stmt::Macro(call) => {
                    let value = self.macro_call(&call.mac)?;
                    if call.semi_token.is_none() && rest.is_empty() {
                        return self.arrive(Shape::Scalar(value), position, end);
                    }
                    true
                }
                Stmt::Expr(expr, None) if rest.is_empty() => {
                    return self.expression(expr, position);
                }
                Stmt::Expr(expr @ Expr::Return(_), _) => return self.expression(expr, position),
                Stmt::Expr(Expr::If(guard), _) if position == Position::Tail && is_guard(guard) => {
                    let (condition, rare) = self.branch_condition(&guard.cond)?;
                    let mut leave =
                        |this: &mut Self| Ok((this.block(&guard.then_branch, position)?, end));
                    return self.branch(
                        condition,
                        rare,
                        [&mut leave, &mut go_on],
                        position,
                        guard.if_token.span,
                    );
                }
                Stmt::Expr(expr, _) => !matches!(self.expression(expr, inner)?, Shape::Never),
            };
            if !goes_on {
                return Ok(Shape::Never);
            }
            if let Some(returned) = self
                .has_returned()
                .filter(|&now| Some(now) != returned_before)
            {
                return self.branch(
                    returned,
                    false,
                    [&mut |_| Ok((Shape::Never, end)), &mut go_on],
                    position,
                    end,
                );
            }
        }
        self.arrive(Shape::UNIT, position, end)
    }

    /// Holds a value in tail position to the return type, where it is written.
    pub fn arrive(&mut self, shape: Shape, position: Position, span: Span) -> Result<Shape> {
        if position != Position::Tail {
            return Ok(shape);
        }
        let model = self.model(self.signature.returns);
        self.conform(&model, shape, span)
    }

    pub fn has_returned(&self) -> Option<Value> {
        self.returned
            .map(|(flag, _)| self.variables[flag].shape.values()[0])
    }

    pub fn exit(&mut self, exit: &syn::ExprReturn, position: Position) -> Result<Shape> {
        let span = exit.return_token.span;
        let Some((flag, result)) = self.returned.filter(|_| position != Position::Operand) else {
            return Err(mistake::misplaced_return(span));
        };
        let shape = match &exit.expr {
            Some(expr) if position == Position::Tail => return self.expression(expr, position),
            Some(expr) => self.expression(expr, Position::Operand)?,
            None if position == Position::Tail => return self.arrive(Shape::UNIT, position, span),
            None => Shape::UNIT,
        };
        self.store(result, shape, exit.expr.as_deref().map_or(span, anchor))?;
        self.variables[flag].shape = Shape::Scalar(self.fixed(Literal::Int(1), Some(BOOL), span));
        Ok(Shape::Never)
    }

    pub fn if_else(&mut self, branch: &syn::ExprIf, position: Position) -> Result<Shape> {
        let (condition, rare) = self.branch_condition(&branch.cond)?;
        let span = branch.if_token.span;
        let mut then = |this: &mut Self| {
            Ok((
                this.block(&branch.then_branch, position)?,
                value_span(&branch.then_branch),
            ))
        };
        let mut otherwise =
            |this: &mut Self| match branch.else_branch.as_ref().map(|(_, expr)| &**expr) {
                Some(Expr::Block(block)) => Ok((
                    this.block(&block.block, position)?,
                    value_span(&block.block),
                )),
                Some(chained) => Ok((this.expression(chained, position)?, anchor(chained))),
                None => Ok((this.arrive(Shape::UNIT, position, span)?, span)),
            };
        self.branch(condition, rare, [&mut then, &mut otherwise], position, span)
    }

    /// A condition, and whether it is marked as rare.
    fn branch_condition(&mut self, condition: &Expr) -> Result<(Value, bool)> {
        match peel(condition) {
            Expr::Macro(call) if call.mac.path.is_ident("rare") => {
                let inner = call
                    .mac
                    .parse_body()
                    .map_err(|error| mistake::unsupported_macro(error.span()))?;
                Ok((self.condition(&inner)?, true))
            }
            other => Ok((self.condition(other)?, false)),
        }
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
                shape = Shape::Tuple(self.items(shape, arity, span)?);
            }
            lowered.push((self.builder.end(), shape, span, self.state()));
        }
        let changed: Vec<_> = (0..before.len())
            .filter(|&slot| lowered.iter().any(|side| side.3[slot] != before[slot]))
            .collect();

        // The side that says more about the shape is the model for the other.
        let vagueness = |shape: &Shape| {
            2 * u8::from(matches!(shape, Shape::Never))
                + u8::from(matches!(shape, Shape::Returned(_)))
        };
        let swapped = vagueness(&lowered[0].1) > vagueness(&lowered[1].1);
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

    pub fn values_like(&mut self, models: &[Value], span: Span) -> Result<Vec<Value>> {
        let like = |&model: &Value| {
            let value = self.builder.value(None);
            self.unify(model, value, span).map(|()| value)
        };
        models.iter().map(like).collect()
    }

    pub fn update_state(
        &mut self,
        mut state: Vec<Value>,
        slots: &[usize],
        values: impl Iterator<Item = Value>,
    ) {
        slots
            .iter()
            .zip(values)
            .for_each(|(&slot, value)| state[slot] = value);
        self.set_state(&state);
    }

    /// Lowers a whole body, and gives its returned values.
    pub fn body(&mut self, body: &Expr) -> Result<Vec<Value>> {
        let span = anchor(body);
        let model = self.model(self.signature.returns);
        let outer = self.variables.len();
        if crate::front::words::find_word(quote!(#body), &|word| word == "return").is_some() {
            let flag = Shape::Scalar(self.builder.zero(Some(BOOL)));
            let result = self.conform(&model, Shape::Never, span)?;
            self.returned = Some((
                self.declare(None, Access::Mutable, flag),
                self.declare(None, Access::Mutable, result),
            ));
        }
        let not_yet = self.has_returned();
        let shape = self.expression(body, Position::Tail)?;
        let mut values = self.conform(&model, shape, span)?.values();
        if let (Some(returned), Some((_, result))) = (
            self.has_returned().filter(|&now| Some(now) != not_yet),
            self.returned,
        ) {
            for (value, early) in values.iter_mut().zip(self.variables[result].shape.values()) {
                *value = self.choose(returned, early, *value, span)?;
            }
        }
        self.returned = None;
        self.variables.truncate(outer);
        Ok(values)
    }
}

/// Whether this is `if condition { ..; return .. }` with no `else`.
fn is_guard(branch: &syn::ExprIf) -> bool {
    branch.else_branch.is_none()
        && matches!(
            branch.then_branch.stmts.last(),
            Some(Stmt::Expr(Expr::Return(_), _))
        )
}

fn value_span(block: &syn::Block) -> Span {
    match block.stmts.last() {
        Some(Stmt::Expr(expr, None)) => anchor(expr),
        _ => block.brace_token.span.close(),
    }
}
