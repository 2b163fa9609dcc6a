//! Operators and casts.

use super::infer::BOOL;
use super::literal::signed_literal;
use super::shape::Shape;
use super::{Lowerer, Position, anchor};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Class, Literal, Primitive, Type, Typing, Value};
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Result, UnOp};

impl Lowerer<'_, '_> {
    pub fn cast(&mut self, value: Value, target: Type, span: Span) -> Value {
        let primitive = match target {
            Type::Concrete(dtype) => Primitive::conversion_to(dtype),
            _ => Primitive::Cast,
        };
        self.at(span);
        let out = self.builder.primitive(Some(target), primitive, &[value]);
        if self.constant.contains(&value) {
            self.constant.insert(out);
        }
        out
    }

    pub fn written_cast(&mut self, cast: &syn::ExprCast) -> Result<Value> {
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
        if self.is_cut_from_half(value, target) {
            return Err(mistake::bits_of_half(span));
        }
        self.check_cut_from_float8(value, target, span)?;
        let out = self.cast(value, target, cast.ty.span());
        Ok(self.stored_as(out, self.written_storage(&cast.ty)))
    }

    pub fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Shape> {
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

    pub fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Shape> {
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
        let mut target = None;
        let mut operands = if assigns {
            let right = self.operand(&binary.right)?;
            let place = target.insert(self.place(&binary.left)?);
            [self.load_operand(place, anchor(&binary.left))?, right]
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
        match target {
            Some(place) => self.store_in(&place, shape, span).map(|()| Shape::UNIT),
            None => Ok(shape),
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
}

fn quoted(operator: &impl ToTokens) -> String {
    format!("`{}`", operator.to_token_stream())
}
