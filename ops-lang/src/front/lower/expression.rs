//! Operators, casts, and the dispatch on the kind of an expression.

use super::infer::{BOOL, bits_of};
use super::literal::signed_literal;
use super::shape::Shape;
use super::variable::{array_length, check_array_length};
use super::{Lowerer, Position, anchor, peel};
use crate::DType;
use crate::front::{MAX_DEPTH, MAX_OPERATIONS, mistake};
use crate::ir::{Class, Field, Literal, Primitive, Type, Typing, Value};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Result, UnOp};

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
            Expr::Macro(call) => self.polynomial(&call.mac).map(Shape::Scalar),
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
            _ => rest
                .iter()
                .try_for_each(|&(value, span)| self.unify(first, value, span))?,
        }
        match primitive.typing() {
            Typing::Comparison => self.expect(BOOL, out, span)?,
            Typing::ToBits => match self.type_of(first).and_then(bits_of) {
                Some(bits) => self.expect(bits, out, span)?,
                None => self.inference.bits.push((first, out, span)),
            },
            Typing::Uniform | Typing::Shift => self.unify(first, out, span)?,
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

    pub fn cast(&mut self, value: Value, target: Type, span: Span) -> Value {
        let primitive = match target {
            Type::Concrete(DType::F16) => Primitive::RoundF16,
            Type::Concrete(DType::BF16) => Primitive::RoundBF16,
            _ => Primitive::Cast,
        };
        self.at(span);
        let out = self.builder.primitive(Some(target), primitive, &[value]);
        if self.constant.contains(&value) {
            self.constant.insert(out);
        }
        out
    }

    fn written_cast(&mut self, cast: &syn::ExprCast) -> Result<Value> {
        let (value, span) = self.operand(&cast.expr)?;
        let target = self.written_type(&cast.ty)?;
        if target == BOOL {
            return Err(mistake::unsupported_expression(
                &cast.ty,
                "a cast to `bool`",
                "compare instead, as in `x != 0`",
            ));
        }
        if let Some((literal, negative)) = signed_literal(&cast.expr)
            && self.type_of(value).is_none()
        {
            let exact = match literal {
                syn::Lit::Float(_)
                    if target == target.compute() && self.is_always(target, Class::Float) =>
                {
                    target
                }
                syn::Lit::Float(_) => Type::Concrete(DType::F64),
                _ => Type::Concrete(if negative { DType::I64 } else { DType::U64 }),
            };
            self.expect(exact, value, span)?;
        }
        Ok(self.cast(value, target, cast.ty.span()))
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Shape> {
        let primitive = match unary.op {
            UnOp::Neg(_) => Primitive::Neg,
            UnOp::Not(_) => Primitive::Not,
            _ => {
                let variable = self
                    .reference(&unary.expr)
                    .ok_or_else(|| mistake::needless_dereference(&unary.op))?;
                return Ok(self.variables[variable].shape.clone());
            }
        };
        let operand = self.operand(&unary.expr)?;
        self.apply(primitive, &[operand], &quoted(&unary.op), unary.op.span())
            .map(Shape::Scalar)
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Shape> {
        use Primitive::*;
        let (what, span) = (quoted(&binary.op), binary.op.span());
        let primitive = match binary.op {
            BinOp::And(_) | BinOp::Or(_) => return self.short_circuit(binary),
            BinOp::Add(_) | BinOp::AddAssign(_) => Some(Add),
            BinOp::Sub(_) | BinOp::SubAssign(_) => Some(Sub),
            BinOp::Mul(_) | BinOp::MulAssign(_) => Some(Mul),
            BinOp::Div(_) | BinOp::DivAssign(_) => Some(Div),
            BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => Some(And),
            BinOp::BitOr(_) | BinOp::BitOrAssign(_) => Some(Or),
            BinOp::BitXor(_) | BinOp::BitXorAssign(_) => Some(Xor),
            BinOp::Shl(_) | BinOp::ShlAssign(_) => Some(Shl),
            BinOp::Shr(_) | BinOp::ShrAssign(_) => Some(Shr),
            BinOp::Eq(_) => Some(Eq),
            BinOp::Ne(_) => Some(Ne),
            BinOp::Lt(_) | BinOp::Gt(_) => Some(Lt),
            BinOp::Le(_) | BinOp::Ge(_) => Some(Le),
            // `%`, which is an op.
            _ => None,
        };
        let assigns = what.ends_with("=`")
            && primitive.is_none_or(|known| known.typing() != Typing::Comparison);
        let mut operands = if assigns {
            let right = self.operand(&binary.right)?;
            [self.operand(&binary.left)?, right]
        } else {
            [self.operand(&binary.left)?, self.operand(&binary.right)?]
        };
        if matches!(binary.op, BinOp::Gt(_) | BinOp::Ge(_)) {
            self.unify(operands[0].0, operands[1].0, operands[1].1)?;
            operands.reverse();
        }
        let shape = match primitive {
            Some(primitive) => Shape::Scalar(self.apply(primitive, &operands, &what, span)?),
            None => self.method(&syn::Ident::new("wrapping_rem", span), &operands)?,
        };
        if assigns {
            self.assign(&binary.left, shape, span).map(|()| Shape::UNIT)
        } else {
            Ok(shape)
        }
    }

    fn short_circuit(&mut self, binary: &syn::ExprBinary) -> Result<Shape> {
        let (condition, span) = (self.condition(&binary.left)?, binary.op.span());
        let is_or = matches!(binary.op, BinOp::Or(_));
        let mut right = |this: &mut Self| Ok((Shape::Scalar(this.condition(&binary.right)?), span));
        let mut decided = |this: &mut Self| {
            Ok((
                Shape::Scalar(this.fixed(Literal::Int(is_or.into()), Some(BOOL), span)),
                span,
            ))
        };
        let sides: [&mut super::control::Side<'_, Self>; 2] = if is_or {
            [&mut decided, &mut right]
        } else {
            [&mut right, &mut decided]
        };
        self.branch(condition, false, sides, Position::Operand, span)
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Value> {
        let (value, span) = self.operand(expr)?;
        self.expect(BOOL, value, span).map(|()| value)
    }

    fn item(&mut self, indexed: &syn::ExprIndex) -> Result<Value> {
        match self.table(&indexed.expr)? {
            Some((table, span)) => {
                let index = self.index(&indexed.index)?;
                Ok(self.constant(quote!(#table), Some(index), span))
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

fn quoted(operator: &impl ToTokens) -> String {
    format!("`{}`", operator.to_token_stream())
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
