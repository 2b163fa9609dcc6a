//! The dispatch on the kind of an expression, and what every kind uses.

use super::exit::Left;
use super::infer::{BOOL, bits_of};
use super::literal::signed_literal;
use super::pattern::is_variant;
use super::shape::Shape;
use super::{Lowerer, Position, anchor, peel};
use crate::DType;
use crate::front::declaration::{array_length, check_array_length, only_type};
use crate::front::{MAX_DEPTH, MAX_OPERATIONS, mistake};
use crate::ir::{Class, Kind, Primitive, Typing, Value};
use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, Result};

/// Stops an oversized body early. No body within [`MAX_OPERATIONS`] has this many values.
const MAX_VALUES: usize = 40 * MAX_OPERATIONS as usize;

impl Lowerer<'_, '_> {
    /// Runs `lower` one level deeper.
    pub fn nested<T>(
        &mut self,
        span: impl FnOnce() -> Span,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.depth > MAX_DEPTH {
            return Err(mistake::too_deep(span(), MAX_DEPTH));
        }
        if self.builder.types.len() > MAX_VALUES {
            return Err(mistake::too_long(&self.declaration.name, MAX_OPERATIONS));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    pub fn expression(&mut self, expr: &Expr, position: Position) -> Result<Shape> {
        if position == Position::Operand {
            let outer = std::mem::replace(&mut self.sealed_exits, self.exits.len());
            let shape = self.expression(expr, Position::STATEMENT);
            self.sealed_exits = outer;
            return shape;
        }
        let expr = peel(expr);
        self.nested(
            || anchor(expr),
            |this| match expr {
                Expr::If(branch) => this.if_else(branch, position),
                Expr::Match(choice) => this.match_values(choice, position),
                Expr::Block(block) if block.label.is_none() => this.block(&block.block, position),
                Expr::Return(exit) => {
                    let (value, span) = (exit.expr.as_deref(), exit.return_token.span);
                    this.exit((Left::Function, None), value, position, span)
                }
                _ => {
                    let shape = this.plain(expr)?;
                    this.arrive(shape, position, anchor(expr))
                }
            },
        )
    }

    pub fn scalar(&mut self, expr: &Expr) -> Result<Value> {
        let shape = self.expression(expr, Position::Operand)?;
        self.one_value(shape, anchor(expr))
    }

    /// A value, and where it was written.
    pub fn operand(&mut self, expr: &Expr) -> Result<(Value, Span)> {
        Ok((self.scalar(expr)?, anchor(expr)))
    }

    fn plain(&mut self, expr: &Expr) -> Result<Shape> {
        if let Some((literal, negative)) = signed_literal(expr) {
            return self.literal(literal, negative).map(Shape::Single);
        }
        if let Some(variable) = self.variable(expr) {
            return self.read(variable, expr);
        }
        match expr {
            Expr::Path(path) if is_variant(&path.path, "None") => self.none(&path.path),
            Expr::Path(path) => self.named_value(path).map(Shape::Single),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Reference(borrowed) if borrowed.mutability.is_none() => {
                self.receiver(&borrowed.expr)
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => self.written_cast(cast).map(Shape::Single),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) => self.macro_call(&call.mac).map(Shape::Single),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Index(indexed) => match self.table_item(indexed)? {
                Some(item) => Ok(Shape::Single(item)),
                None => self.part(expr, &indexed.expr),
            },
            Expr::Field(field) => match self.named_part(expr)? {
                Some(part) => Ok(Shape::Single(self.constant(
                    part.tokens,
                    None,
                    part.name.span(),
                ))),
                None => self.part(expr, &field.base),
            },
            Expr::Tuple(tuple) => {
                let items =
                    (tuple.elems.iter()).map(|item| self.expression(item, Position::Operand));
                Shape::tuple(items.collect::<Result<_>>()?)
                    .within_limit(tuple.paren_token.span.join())
            }
            Expr::Array(array) => {
                let span = array.bracket_token.span.join();
                check_array_length(array.elems.len(), span)?;
                let item = |item| Ok((self.expression(item, Position::Operand)?, anchor(item)));
                let items = array.elems.iter().map(item).collect::<Result<_>>()?;
                self.array_of(items, span)
            }
            Expr::Repeat(repeat) => {
                let item = self.expression(&repeat.expr, Position::Operand)?;
                let items = vec![self.settle(item); array_length(&repeat.len)?];
                Shape::Compound(Kind::Array, items).within_limit(repeat.bracket_token.span.join())
            }
            Expr::Assign(assign) => self.assigning(&assign.right, &mut |this, shape| {
                this.assign(&assign.left, shape, anchor(&assign.right))
            }),
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            Expr::While(repeat) => self.while_loop(repeat),
            Expr::Loop(repeat) => self.endless_loop(repeat),
            Expr::Block(syn::ExprBlock {
                label: Some(label),
                block,
                ..
            }) => self.labelled_block(label, block),
            Expr::Break(exit) => {
                let (left, value) = ((Left::Loop, exit.label.as_ref()), exit.expr.as_deref());
                self.exit(left, value, Position::STATEMENT, exit.break_token.span)
            }
            Expr::Continue(exit) => {
                let left = (Left::Step, exit.label.as_ref());
                self.exit(left, None, Position::STATEMENT, exit.continue_token.span)
            }
            other => Err(unsupported(other)),
        }
    }

    /// Evaluates the right side of an assignment, which control may leave, and then has it stored.
    pub fn assigning(
        &mut self,
        right: &Expr,
        store: &mut dyn FnMut(&mut Self, Shape) -> Result<()>,
    ) -> Result<Shape> {
        let before = self.exit_flags();
        match self.expression(right, Position::STATEMENT)? {
            Shape::Never => Ok(Shape::Never),
            shape => {
                self.unless_left_since(&before, Position::STATEMENT, anchor(right), &mut |this| {
                    store(this, shape.clone()).map(|()| Shape::UNIT)
                })
            }
        }
    }

    /// Given where each item was written.
    pub fn array_of(&mut self, items: Vec<(Shape, Span)>, span: Span) -> Result<Shape> {
        let clearest = items
            .iter()
            .map(|item| &item.0)
            .min_by_key(|item| item.vagueness());
        let model = self.settle(clearest.expect("an array has an item").clone());
        let items = (items.into_iter()).map(|(item, span)| self.conform(&model, item, span));
        Shape::Compound(Kind::Array, items.collect::<Result<_>>()?).within_limit(span)
    }

    /// `None`, or `None::<T>`.
    fn none(&mut self, path: &syn::Path) -> Result<Shape> {
        let span = super::last_span(path);
        let held = match path
            .segments
            .iter()
            .find_map(|segment| only_type(&segment.arguments))
        {
            Some(ty) => self.annotation(ty)?,
            None => Shape::Never,
        };
        let none = self.option(None, span)?;
        match held {
            Shape::Never => Ok(none),
            held => self.conform(&Shape::option(none.values()[0], held), none, span),
        }
    }

    /// `detach!`, `matches!` or `polynomial!`.
    pub fn macro_call(&mut self, call: &syn::Macro) -> Result<Value> {
        let span = syn::spanned::Spanned::span(&call.path);
        if call.path.is_ident("matches") {
            return self.matches(call);
        }
        if !call.path.is_ident("detach") {
            return self.polynomial(call);
        }
        let inner = call
            .parse_body()
            .map_err(|_| mistake::unsupported_macro(span))?;
        let operand = self.operand(&inner)?;
        self.apply(Primitive::Detach, &[operand], "`detach!`", span)
    }

    /// Applies a primitive, which the user wrote as `what`.
    pub fn apply(
        &mut self,
        primitive: Primitive,
        operands: &[(Value, Span)],
        what: &str,
        span: Span,
    ) -> Result<Value> {
        let values: Vec<_> = operands.iter().map(|operand| operand.0).collect();
        self.at(span).operands = operands.iter().map(|operand| (operand.1, false)).collect();
        let out = self.builder.primitive(None, primitive, &values);
        let (first, rest) = (values[0], &operands[1..]);
        self.inference
            .classes
            .push((first, primitive.class(), what.into(), span));
        match primitive.typing() {
            Typing::Shift => self.integer(rest[0], "the count of a shift"),
            Typing::Reduction => {}
            _ => rest
                .iter()
                .try_for_each(|&(value, span)| self.unify(first, value, span))?,
        }
        match primitive.typing() {
            Typing::Comparison => self.expect(BOOL, out, span)?,
            Typing::ToBits => {
                self.note_bits(first, out);
                match self.type_of(first).and_then(bits_of) {
                    Some(bits) => self.expect(bits, out, span)?,
                    None => self.inference.bits.push((first, out, span)),
                }
            }
            Typing::Uniform | Typing::Shift | Typing::Reduction => {
                self.unify(first, out, span)?;
                self.inherit_storage(out, operands);
            }
            Typing::FromBits | Typing::Conversion | Typing::LookUp => {}
        }
        Ok(self.constant_if_all(out, &values))
    }

    pub fn not(&mut self, condition: Value, span: Span) -> Result<Value> {
        self.apply(Primitive::Not, &[(condition, span)], "`!`", span)
    }

    /// Requires an integer of any type, and takes a bare literal as a `u32`.
    pub fn integer(&mut self, (value, span): (Value, Span), what: &str) {
        self.inference
            .classes
            .push((value, Class::Int, what.into(), span));
        self.inference.defaults.push((value, DType::U32));
    }

    pub fn index(&mut self, index: &Expr) -> Result<Value> {
        let operand = self.operand(index)?;
        self.integer(operand, "an index");
        Ok(operand.0)
    }

    /// `if condition { then } else { otherwise }`, for values that are already computed.
    pub fn choose(
        &mut self,
        condition: Value,
        then: Value,
        otherwise: Value,
        span: Span,
    ) -> Result<Value> {
        self.at(span);
        let chosen = self.builder.select(condition, then, otherwise);
        self.unify(otherwise, then, span)?;
        self.unify(then, chosen, span)?;
        Ok(self.constant_if_all(chosen, &[condition, then, otherwise]))
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Value> {
        let (value, span) = self.operand(expr)?;
        self.expect(BOOL, value, span).map(|()| value)
    }
}

fn unsupported(expr: &Expr) -> syn::Error {
    let (what, instead) = match expr {
        Expr::Struct(_) => ("a struct", "use a tuple"),
        Expr::Reference(_) => (
            "`&mut` here",
            "it is only for the argument of a call, so assign to the variable, or to its items by index",
        ),
        Expr::Let(_) => (
            "`let` here",
            "it goes in the condition of an `if` or a `while`",
        ),
        Expr::Try(_) => ("`?`", "write `let Some(value) = .. else { return .. };`"),
        Expr::Range(_) => ("a range as a value", "write it where it is used"),
        _ => (
            "this expression",
            "use arithmetic, `if`, loops and calls of ops",
        ),
    };
    let first = expr.to_token_stream().into_iter().next();
    mistake::unsupported_expression(
        first.map_or_else(Span::call_site, |token| token.span()),
        what,
        instead,
    )
}
