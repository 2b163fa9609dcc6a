//! Operators and casts.

use super::call::SpannedValue;
use super::infer::BOOL;
use super::literal::signed_literal;
use super::shape::Shape;
use super::{Lowerer, Position, anchor};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Class, Kind, Literal, Primitive, Type, Typing, Value};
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
        self.constant_if_all(out, &[value])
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
            // A shared reference is its value.
            _ => return self.receiver(&unary.expr),
        };
        let operand = self.operand(&unary.expr)?;
        self.apply(primitive, &[operand], &quoted(&unary.op), unary.op.span())
            .map(Shape::Single)
    }

    pub fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Shape> {
        use Primitive::*;
        let (what, span) = (quoted(&binary.op), binary.op.span());
        let primitive = match binary.op {
            BinOp::And(_) | BinOp::Or(_) => return self.short_circuit(binary),
            BinOp::Eq(_) | BinOp::Ne(_) => return self.equality(binary).map(Shape::Single),
            BinOp::Add(_) | BinOp::AddAssign(_) => Some(Add),
            BinOp::Sub(_) | BinOp::SubAssign(_) => Some(Sub),
            BinOp::Mul(_) | BinOp::MulAssign(_) => Some(Mul),
            BinOp::Div(_) | BinOp::DivAssign(_) => Some(Div),
            BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => Some(And),
            BinOp::BitOr(_) | BinOp::BitOrAssign(_) => Some(Or),
            BinOp::BitXor(_) | BinOp::BitXorAssign(_) => Some(Xor),
            BinOp::Shl(_) | BinOp::ShlAssign(_) => Some(Shl),
            BinOp::Shr(_) | BinOp::ShrAssign(_) => Some(Shr),
            BinOp::Lt(_) | BinOp::Gt(_) => Some(Lt),
            BinOp::Le(_) | BinOp::Ge(_) => Some(Le),
            // `%`, which is an op.
            _ => None,
        };
        let assigns = what.ends_with("=`")
            && primitive.is_none_or(|known| known.typing() != Typing::Comparison);
        let combine = |this: &mut Self, operands: [SpannedValue; 2]| match primitive {
            Some(primitive) => this
                .apply(primitive, &operands, &what, span)
                .map(Shape::Single),
            None => this.method(&syn::Ident::new("wrapping_rem", span), &operands),
        };
        if assigns {
            return self.assigning(&binary.right, &mut |this, right| {
                let right = (
                    this.one_value(right, anchor(&binary.right))?,
                    anchor(&binary.right),
                );
                let place = this.place(&binary.left)?;
                let left = this.load_operand(&place, anchor(&binary.left))?;
                let shape = combine(this, [left, right])?;
                this.store_in(&place, shape, span)
            });
        }
        let mut operands = [self.operand(&binary.left)?, self.operand(&binary.right)?];
        if matches!(binary.op, BinOp::Gt(_) | BinOp::Ge(_)) {
            self.unify(operands[0].0, operands[1].0, operands[1].1)?;
            operands.reverse();
        }
        combine(self, operands)
    }

    fn equality(&mut self, binary: &syn::ExprBinary) -> Result<Value> {
        let span = binary.op.span();
        let mut side = |expr| Result::Ok((self.expression(expr, Position::Operand)?, anchor(expr)));
        let sides = [side(&binary.left)?, side(&binary.right)?];
        if matches!(binary.op, BinOp::Eq(_)) {
            return self.are_equal(sides, span);
        }
        if sides
            .iter()
            .any(|side| matches!(side.0, Shape::Compound(..)))
        {
            let are_equal = self.are_equal(sides, span)?;
            return self.not(are_equal, span);
        }
        self.compare(Primitive::Ne, sides, span)
    }

    fn compare(
        &mut self,
        comparison: Primitive,
        [left, right]: [(Shape, Span); 2],
        span: Span,
    ) -> Result<Value> {
        let left = (self.one_value(left.0, left.1)?, left.1);
        let right = (self.one_value(right.0, right.1)?, right.1);
        self.apply(comparison, &[left, right], "a comparison", span)
    }

    /// Given where each was written. Compounds are equal if their items are.
    pub fn are_equal(&mut self, sides: [(Shape, Span); 2], span: Span) -> Result<Value> {
        (sides.iter()).try_for_each(|(side, span)| side.refuse_tables("compared", *span))?;
        let structure = sides.iter().find_map(|side| match &side.0 {
            Shape::Compound(kind, items) => Some((*kind, items.len())),
            _ => None,
        });
        let Some((kind, count)) = structure else {
            return self.compare(Primitive::Eq, sides, span);
        };
        let [(left, left_span), (right, right_span)] = sides;
        let (left, right) = (
            self.items(left, kind, count, left_span)?,
            self.items(right, kind, count, right_span)?,
        );
        let (mut all, mut is_none) = (None, None);
        for (left, right) in left.into_iter().zip(right) {
            if matches!(left, Shape::Never) || matches!(right, Shape::Never) {
                continue;
            }
            let own = self.are_equal([(left.clone(), left_span), (right, right_span)], span)?;
            // What a `None` holds doesn't count.
            let own = self.any_flag([own].into_iter().chain(is_none), span);
            if kind == Kind::Option && is_none.is_none() {
                is_none = Some(self.not(left.values()[0], span)?);
            }
            all = self.both_hold(all, own, span);
        }
        Ok(all.unwrap_or_else(|| self.fixed(Literal::Int(1), Some(BOOL), span)))
    }

    fn short_circuit(&mut self, binary: &syn::ExprBinary) -> Result<Shape> {
        let (condition, span) = (self.condition(&binary.left)?, binary.op.span());
        let is_or = matches!(binary.op, BinOp::Or(_));
        let mut right = |this: &mut Self| Ok((Shape::Single(this.condition(&binary.right)?), span));
        let mut decided = |this: &mut Self| {
            Ok((
                Shape::Single(this.fixed(Literal::Int(is_or.into()), Some(BOOL), span)),
                span,
            ))
        };
        let sides: [&mut super::control::Side<'_, Self>; 2] = if is_or {
            [&mut decided, &mut right]
        } else {
            [&mut right, &mut decided]
        };
        self.branch(condition, false, sides, Position::STATEMENT, span)
    }
}

fn quoted(operator: &impl ToTokens) -> String {
    format!("`{}`", operator.to_token_stream())
}
