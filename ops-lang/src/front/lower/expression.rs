//! The dispatch on the kind of an expression, and what every kind uses.

use super::infer::{BOOL, bits_of};
use super::literal::signed_literal;
use super::shape::Shape;
use super::variable::{array_length, check_array_length};
use super::{Index, Lowerer, Position, anchor, peel};
use crate::DType;
use crate::front::{MAX_DEPTH, MAX_OPERATIONS, mistake};
use crate::ir::{Class, Field, Primitive, Typing, Value};
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Result};

/// Stops an oversized body early. No body within [`MAX_OPERATIONS`] has this many values.
const MAX_VALUES: usize = 40 * MAX_OPERATIONS as usize;

/// Tuples of tuples could otherwise double in size with each statement.
const MAX_TUPLE_SIZE: usize = 256;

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
        let expr = peel(expr);
        self.nested(
            || anchor(expr),
            |this| match expr {
                Expr::If(branch) => this.if_else(branch, position),
                Expr::Block(block) if block.label.is_none() => this.block(&block.block, position),
                Expr::Return(exit) => this.exit(exit, position),
                _ => {
                    let inner = if position == Position::Tail {
                        Position::Statement(None)
                    } else {
                        position
                    };
                    let shape = this.plain(expr, inner)?;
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

    fn plain(&mut self, expr: &Expr, position: Position) -> Result<Shape> {
        if let Some((literal, negative)) = signed_literal(expr) {
            return self.literal(literal, negative).map(Shape::Scalar);
        }
        if let Some(variable) = self.variable(expr) {
            return self.read(variable, expr);
        }
        match expr {
            Expr::Path(path) => self.named_value(path).map(Shape::Scalar),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => self.written_cast(cast).map(Shape::Scalar),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(call) => self.macro_call(&call.mac).map(Shape::Scalar),
            Expr::Index(indexed) => self.item(indexed).map(Shape::Scalar),
            Expr::Field(field) => {
                let whole = self.expression(&field.base, Position::Operand)?;
                self.field(whole, &field.member)
            }
            Expr::Tuple(tuple) => {
                let items = tuple
                    .elems
                    .iter()
                    .map(|item| self.expression(item, Position::Operand));
                let tuple_shape = Shape::Tuple(items.collect::<Result<_>>()?);
                if tuple_shape.size() > MAX_TUPLE_SIZE {
                    return Err(mistake::unsupported_expression(
                        tuple,
                        "a tuple this large",
                        "use separate variables",
                    ));
                }
                Ok(tuple_shape)
            }
            Expr::Array(array) => {
                check_array_length(array.elems.len(), array.bracket_token.span.join())?;
                let items: Vec<_> = array
                    .elems
                    .iter()
                    .map(|item| self.operand(item))
                    .collect::<Result<_>>()?;
                items
                    .iter()
                    .try_for_each(|&(item, span)| self.unify(items[0].0, item, span))?;
                Ok(Shape::Array(items.into_iter().map(|item| item.0).collect()))
            }
            Expr::Repeat(repeat) => Ok(Shape::Array(vec![
                self.scalar(&repeat.expr)?;
                array_length(&repeat.len)?
            ])),
            Expr::Assign(assign) => {
                let shape = self.expression(&assign.right, Position::Operand)?;
                self.assign(&assign.left, shape, anchor(&assign.right))
                    .map(|()| Shape::UNIT)
            }
            Expr::ForLoop(repeat) if repeat.label.is_none() => {
                self.for_loop(repeat, position).map(|()| Shape::UNIT)
            }
            Expr::While(repeat) if repeat.label.is_none() => {
                self.while_loop(repeat, position).map(|()| Shape::UNIT)
            }
            Expr::Match(choice) => Err(mistake::misplaced_match(&choice.match_token)),
            other => Err(unsupported(other)),
        }
    }

    /// `detach!(x)` or `polynomial!(..)`.
    pub fn macro_call(&mut self, call: &syn::Macro) -> Result<Value> {
        let Some(name) = call.path.get_ident().filter(|&name| name == "detach") else {
            return self.polynomial(call);
        };
        let inner = call
            .parse_body()
            .map_err(|_| mistake::unsupported_macro(name))?;
        let operand = self.operand(&inner)?;
        self.apply(Primitive::Detach, &[operand], "`detach!`", name.span())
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
            Typing::FromBits | Typing::Conversion => {}
        }
        if values.iter().all(|value| self.constant.contains(value)) {
            self.constant.insert(out);
        }
        Ok(out)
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
        self.unify(then, chosen, span).map(|()| chosen)
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Value> {
        let (value, span) = self.operand(expr)?;
        self.expect(BOOL, value, span).map(|()| value)
    }

    fn item(&mut self, indexed: &syn::ExprIndex) -> Result<Value> {
        match self.table(&indexed.expr)? {
            Some((table, span)) => {
                let value = self.index(&indexed.index)?;
                let marker = self.constant(quote!(#table), Some(value), span);
                let name = table.path.segments.last().map(|last| &last.ident);
                let what = format!("`{}`", name.to_token_stream());
                let length = quote_spanned!(span=> #table.len());
                self.indices.push(Index {
                    marker,
                    value,
                    length: self.scope.around(length),
                    error: mistake::index_out_of_range(anchor(&indexed.index), what),
                });
                Ok(marker)
            }
            None => self.array_item(indexed),
        }
    }

    /// The path of a `const` table, if the expression is one.
    pub fn table<'e>(&self, expr: &'e Expr) -> Result<Option<(&'e syn::ExprPath, Span)>> {
        match peel(expr) {
            Expr::Path(path) if self.variable(expr).is_none() => {
                Ok(Some((path, self.constant_path(path)?)))
            }
            _ => Ok(None),
        }
    }

    pub fn field(&mut self, whole: Shape, member: &syn::Member) -> Result<Shape> {
        let syn::Member::Unnamed(index) = member else {
            return Err(mistake::unsupported_expression(
                member,
                "a named field",
                "give its value a `const` of its own",
            ));
        };
        match whole {
            Shape::Returned(call) => Ok(Shape::Scalar(
                self.output(call, Field::Item(index.index as usize)),
            )),
            Shape::Tuple(items) => items
                .get(index.index as usize)
                .cloned()
                .ok_or_else(|| mistake::no_such_item(index, items.len())),
            other => Err(mistake::mismatched_shape(
                member,
                "a tuple",
                other.describe(),
            )),
        }
    }
}

fn unsupported(expr: &Expr) -> syn::Error {
    let (what, instead) = match expr {
        Expr::Loop(_) => ("`loop`", "use `while` with a condition"),
        Expr::Break(_) => (
            "`break`",
            "put the test in the condition of a `while`, or `return`",
        ),
        Expr::Continue(_) => ("`continue`", "put the rest of the step in an `if`"),
        Expr::Closure(_) => ("a closure", "declare a function with `#[op(helper)]`"),
        Expr::Struct(_) => ("a struct", "use a tuple"),
        Expr::Reference(_) => (
            "a reference here",
            "use the value; `&mut` is only for the argument of a call",
        ),
        Expr::Let(_) => ("`if let`", "compare values instead"),
        Expr::Try(_) => (
            "`?`",
            "no value makes an op fail, and `#[require]` checks parameters",
        ),
        Expr::Range(_) => ("a range outside `for`", "compare with both ends"),
        Expr::Block(_) | Expr::ForLoop(_) | Expr::While(_) => ("a label", "remove it"),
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
