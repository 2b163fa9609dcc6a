//! Whole numbers that an integer type parameter may not hold.
//!
//! Arithmetic on such literals alone is exact. A comparison, a quotient, a remainder, a bound and `>>`
//! take the result at its own value. Sums, products and the other bit operations may as well wrap it first.
//! What it is handed on to is left to [`crate::middle::overflow`].

use super::Rewrite;
use crate::DType;
use crate::front::lower::Lowerer;
use crate::front::lower::infer::BOOL;
use crate::ir::uses::Uses;
use crate::ir::{Call, Class, Expr, Literal, Primitive, Stmt, Type, Value};
use Primitive::*;
use std::collections::{HashMap, HashSet};

const U64: Option<Type> = Some(Type::Concrete(DType::U64));
const NO_TYPE: Class = Class::Among(0);

pub(super) fn keep_exact(lowerer: &mut Lowerer, results: &[Value]) {
    let generics = lowerer.signature.generics;
    let mut pass = Pass {
        has_integer_param: generics.iter().any(|class| class.contains(DType::I8)),
        lowerer,
        exact: HashMap::new(),
        named: HashSet::new(),
        masks: HashMap::new(),
    };
    pass.function();
    pass.hand_on(results);
}

struct Pass<'p, 'a, 'd> {
    lowerer: &'p mut Lowerer<'a, 'd>,
    has_integer_param: bool,
    /// The values that are made of whole literals alone.
    exact: HashMap<Value, i128>,
    named: HashSet<Value>,
    /// The results of `&` with a constant, and that constant.
    masks: HashMap<Value, i128>,
}

/// What a statement does with its operands' values.
#[derive(Clone, Copy)]
enum Operation {
    Primitive(Primitive),
    Remainder,
    Power,
    /// `min`, `max` or `clamp`.
    Bound,
}

impl<'a, 'd> Rewrite<'a, 'd> for Pass<'_, 'a, 'd> {
    fn lowerer(&mut self) -> &mut Lowerer<'a, 'd> {
        self.lowerer
    }

    fn enter(&mut self, stmt: &Stmt<'a>) {
        if let Expr::For { carried, .. } | Expr::While { carried, .. } = stmt.expr {
            for (slot, &state) in carried.state.iter().enumerate() {
                let whole = self.exact.get(&carried.init[slot]).copied();
                let unchanged = whole.filter(|_| carried.body.results[slot] == state);
                self.exact.extend(unchanged.map(|whole| (state, whole)));
            }
        }
    }

    fn stmt(&mut self, stmt: Stmt<'a>) {
        let operation = match (stmt.expr, self.lowerer.method_called(&stmt)) {
            (Expr::Primitive(primitive, _), _) => Some(Operation::Primitive(primitive)),
            (_, Some("wrapping_rem")) => Some(Operation::Remainder),
            (_, Some("pow")) => Some(Operation::Power),
            (_, Some("min" | "max" | "clamp")) => Some(Operation::Bound),
            _ => None,
        };
        match stmt.expr {
            Expr::Literal(Literal::Int(whole)) => drop(self.exact.insert(stmt.outs[0], whole)),
            Expr::Constant { index: None, .. } => drop(self.named.insert(stmt.outs[0])),
            // The value of `1 << BITS` shows only once the op is linked.
            Expr::Primitive(Shl, &[base, count])
                if self.exact.contains_key(&base)
                    && self.named.contains(&count)
                    && self.has_integer_param
                    && self.lacking(base, &[i128::MAX]) != NO_TYPE =>
            {
                self.lowerer.tables.uses.insert(Uses::WIDE_CONSTANTS)
            }
            Expr::Primitive(And, operands) => {
                let mask = operands.iter().find_map(|operand| self.exact.get(operand));
                self.masks.extend(mask.map(|&mask| (stmt.outs[0], mask)));
            }
            _ => {}
        }
        if !operation.is_some_and(|operation| self.rewrite(&stmt, operation)) {
            if !matches!(
                operation,
                Some(Operation::Primitive(
                    Add | Sub | Mul | Neg | And | Or | Xor | Not
                ))
            ) {
                self.hand_on(&stmt.expr.reads());
            }
            self.lowerer.builder.push(stmt.outs, stmt.expr);
        }
    }
}

impl<'a> Pass<'_, 'a, '_> {
    /// The types that a value may have and that lack one of these numbers. A type that is written out
    /// has Rust's own rules.
    fn lacking(&self, value: Value, wholes: &[i128]) -> Class {
        let possible = match self.lowerer.builder.types[value] {
            Type::Concrete(_) => NO_TYPE,
            Type::Bits(_) => Class::among(|dtype| dtype == DType::U32 || dtype == DType::U64),
            Type::Variable(_) => Class::Int,
            ty => ty.class(self.lowerer.signature.generics),
        };
        Class::among(|dtype| {
            possible.contains(dtype) && wholes.iter().any(|&whole| !dtype.holds(whole))
        })
    }

    /// A constant's value and the types that lack it, if there are any.
    fn wide(&self, value: Value) -> Option<(i128, Class)> {
        let whole = *self.exact.get(&value)?;
        Some((whole, self.lacking(value, &[whole]))).filter(|wide| wide.1 != NO_TYPE)
    }

    fn hand_on(&mut self, values: &[Value]) {
        if values.iter().any(|&value| self.wide(value).is_some()) {
            self.lowerer.tables.uses.insert(Uses::WIDE_CONSTANTS);
        }
    }

    /// Replaces the statement if a constant in it needs that, and tells whether it did.
    fn rewrite(&mut self, stmt: &Stmt<'a>, operation: Operation) -> bool {
        let operands = stmt.expr.operands();
        let wholes: Option<Vec<_>> = operands
            .iter()
            .map(|value| self.exact.get(value).copied())
            .collect();
        if let Some(wholes) = wholes {
            return self.fold(stmt, operation, &operands, &wholes);
        }
        let Some((side, (whole, lacking))) =
            (0..operands.len()).find_map(|side| Some((side, self.wide(operands[side])?)))
        else {
            return false;
        };
        let (constant, other) = (operands[side], operands[operands.len() - 1 - side]);
        let ty = self.lowerer.builder.types[constant];
        let is_long = whole.unsigned_abs() > u64::MAX.into() || whole < i64::MIN.into();
        match (operation, side) {
            (Operation::Bound, _) => self.saturate(stmt, &operands),
            (Operation::Primitive(comparison @ (Eq | Ne | Lt | Le)), _) => {
                let is_bit_test =
                    |dtype| matches!(comparison, Eq | Ne) && self.is_bit_test(other, whole, dtype);
                let lacking = Class::among(|dtype| lacking.contains(dtype) && !is_bit_test(dtype));
                // Whatever the type holds is on the same side of the constant as 0 is.
                let sides = if side == 0 { [whole, 0] } else { [0, whole] };
                let truth = evaluate(Operation::Primitive(comparison), &sides).unwrap_or_default();
                self.unless(stmt, constant, lacking, &|this| {
                    this.whole(Some(BOOL), truth)
                });
            }
            (Operation::Primitive(Div) | Operation::Remainder, 1) => {
                self.divide_by(stmt, other, constant, whole)
            }
            (Operation::Primitive(Div) | Operation::Remainder, _) if !is_long => {
                let is_remainder = matches!(operation, Operation::Remainder);
                self.unless(stmt, constant, lacking, &|this| {
                    this.divide(whole, other, is_remainder)
                });
            }
            (Operation::Primitive(Shr), 0) if !is_long => {
                let wide = Some(Type::Concrete(if whole < 0 {
                    DType::I64
                } else {
                    DType::U64
                }));
                self.unless(stmt, constant, lacking, &|this| {
                    let bits = this.whole(wide, whole);
                    let shifted = this.builder.uniform(Shr, &[bits, other]);
                    this.builder.primitive(ty, Cast, &[shifted])
                });
            }
            _ => return false,
        }
        true
    }

    /// Whether this is like `x & 0x80 == 0x80` in an i8, which is right only if both sides wrap.
    fn is_bit_test(&self, masked: Value, bits: i128, dtype: DType) -> bool {
        let is_within = |&mask: &i128| mask >> dtype.bits() == 0 && bits & !mask == 0;
        self.masks.get(&masked).is_some_and(is_within)
    }

    /// Defines the statement's value as `special` where the type of `subject` is in `class`.
    fn unless(
        &mut self,
        stmt: &Stmt<'a>,
        subject: Value,
        class: Class,
        special: &dyn Fn(&mut Lowerer<'a, '_>) -> Value,
    ) {
        let arms: [super::Arm; 2] = [
            (class, &|this| special(this)),
            (Class::Element, &|this| this.again(stmt)),
        ];
        self.lowerer.by_type_of(subject, stmt.outs[0], &arms);
    }

    fn fold(
        &mut self,
        stmt: &Stmt<'a>,
        operation: Operation,
        operands: &[Value],
        wholes: &[i128],
    ) -> bool {
        let (out, first) = (stmt.outs[0], operands[0]);
        let ty = self.lowerer.builder.types[first];
        // Rust lets `1 << 31` be an i32, and with no type parameter that is what it may be.
        let is_rusts = matches!(operation, Operation::Primitive(Shl)) && !self.has_integer_param;
        let result = match (operation, self.lowerer.method_called(stmt)) {
            _ if is_rusts || self.lowerer.wrapping.contains(&out) => None,
            (_, Some("min")) => wholes.iter().copied().min(),
            (_, Some("max")) => wholes.iter().copied().max(),
            (_, Some("clamp")) => Some(wholes[0].max(wholes[1]).min(wholes[2])),
            _ => evaluate(operation, wholes),
        };
        let is_kept = |&result: &i128| !matches!(ty, Type::Concrete(dtype) if !dtype.holds(result));
        let Some(result) = result.filter(is_kept) else {
            return false;
        };
        let own = match operation {
            Operation::Primitive(Shl | Shr) | Operation::Power => &wholes[..1],
            _ => wholes,
        };
        self.exact.insert(out, result);
        let lacking = self.lacking(first, &[own, &[result]].concat());
        if lacking != NO_TYPE {
            let ty = self.lowerer.builder.types[out];
            self.unless(stmt, first, lacking, &|this| this.whole(ty, result));
        }
        lacking != NO_TYPE
    }

    /// A bound beyond the type's range acts as the end of that range.
    fn saturate(&mut self, stmt: &Stmt<'a>, operands: &[Value]) {
        let mut args = operands.to_vec();
        for arg in &mut args {
            let (constant, Some((whole, lacking))) = (*arg, self.wide(*arg)) else {
                continue;
            };
            let ty = self.lowerer.builder.types[constant];
            let end = Expr::Literal(if whole < 0 {
                Literal::Min
            } else {
                Literal::Max
            });
            *arg = self.lowerer.builder.value(ty);
            let arms: [super::Arm; 2] = [
                (lacking, &|this| this.builder.define(ty, end)),
                (Class::Element, &|_| constant),
            ];
            self.lowerer.by_type_of(constant, *arg, &arms);
        }
        let expr = self.lowerer.with_operands(stmt, &args);
        self.lowerer.builder.push(stmt.outs, expr);
    }

    /// A type may hold the divisor's negative. Otherwise the divisor is larger than any dividend.
    fn divide_by(&mut self, stmt: &Stmt<'a>, dividend: Value, divisor: Value, whole: i128) {
        let (ty, lacking) = (
            self.lowerer.builder.types[divisor],
            self.lacking(divisor, &[whole]),
        );
        let has_negative = Class::among(|dtype| lacking.contains(dtype) && dtype.holds(-whole));
        let is_quotient = matches!(stmt.expr, Expr::Primitive(..));
        let by_negative = |this: &mut Lowerer<'a, '_>| {
            let negative = this.whole(ty, -whole);
            let expr = this.with_operands(stmt, &[dividend, negative]);
            let result = this.builder.define(ty, expr);
            if is_quotient {
                this.builder.uniform(Neg, &[result])
            } else {
                result
            }
        };
        let by_larger = |this: &mut Lowerer<'a, '_>| {
            if is_quotient {
                this.builder.zero(ty)
            } else {
                dividend
            }
        };
        let arms: [super::Arm; 3] = [
            (has_negative, &by_negative),
            (lacking, &by_larger),
            (Class::Element, &|this| this.again(stmt)),
        ];
        let needed = &arms[usize::from(has_negative == NO_TYPE)..];
        self.lowerer.by_type_of(divisor, stmt.outs[0], needed);
    }
}

impl<'a> Lowerer<'a, '_> {
    fn whole(&mut self, ty: impl Into<Option<Type>>, whole: i128) -> Value {
        self.builder.define(ty, Expr::Literal(Literal::Int(whole)))
    }

    fn with_operands(&self, stmt: &Stmt<'a>, operands: &[Value]) -> Expr<'a> {
        let args = self.builder.list(operands);
        match stmt.expr {
            Expr::Primitive(primitive, _) => Expr::Primitive(primitive, args),
            Expr::Call(call) => Expr::Call(Call { args, ..call }),
            other => other,
        }
    }

    /// A constant divided by a value, or what that leaves, from their magnitudes as u64.
    fn divide(&mut self, dividend: i128, divisor: Value, is_remainder: bool) -> Value {
        let (magnitude, b) = (self.whole(U64, dividend.abs()), &mut self.builder);
        let (ty, none) = (b.types[divisor], b.zero(U64));
        let zero = b.zero(ty);
        let is_negative = b.compare(Lt, divisor, zero);
        let bits = b.primitive(U64, Cast, &[divisor]);
        let negated = b.uniform(Neg, &[bits]);
        let size = b.select(is_negative, negated, bits);
        let quotient = b.uniform(Div, &[magnitude, size]);
        let mut result = if is_remainder {
            let taken = b.uniform(Mul, &[quotient, size]);
            let left = b.uniform(Sub, &[magnitude, taken]);
            let is_zero = b.compare(Eq, size, none);
            b.select(is_zero, none, left)
        } else {
            let negated = b.uniform(Neg, &[quotient]);
            b.select(is_negative, negated, quotient)
        };
        if dividend < 0 {
            result = b.uniform(Neg, &[result]);
        }
        b.primitive(ty, Cast, &[result])
    }
}

/// An operation on whole numbers, unless its result depends on their type or is beyond an i128.
fn evaluate(operation: Operation, wholes: &[i128]) -> Option<i128> {
    let (a, b) = (wholes[0], wholes[wholes.len() - 1]);
    let count = || u32::try_from(b).ok();
    match operation {
        Operation::Primitive(Add) => a.checked_add(b),
        Operation::Primitive(Sub) => a.checked_sub(b),
        Operation::Primitive(Mul) => a.checked_mul(b),
        Operation::Primitive(Div) => a.checked_div(b),
        Operation::Primitive(Neg) => a.checked_neg(),
        Operation::Primitive(And) => Some(a & b),
        Operation::Primitive(Or) => Some(a | b),
        Operation::Primitive(Xor) => Some(a ^ b),
        Operation::Primitive(Shl) => a.checked_mul(2_i128.checked_pow(count()?)?),
        Operation::Primitive(Shr) => a.checked_shr(count()?),
        Operation::Primitive(Eq) => Some((a == b).into()),
        Operation::Primitive(Ne) => Some((a != b).into()),
        Operation::Primitive(Lt) => Some((a < b).into()),
        Operation::Primitive(Le) => Some((a <= b).into()),
        Operation::Remainder => a.checked_rem(b),
        Operation::Power => a.checked_pow(count()?),
        Operation::Primitive(_) | Operation::Bound => None,
    }
    .filter(|&result| result != i128::MIN)
}
