//! The primitives of a linked op, on numbers whose dtypes are known only at run time.

use crate::element::{from_number, round_to, to_number, with_element};
use crate::lanes::lookup::gather;
use opsmith_lang::ir::Primitive;
use opsmith_lang::{DType, Number};

/// How a machine departs from IEEE 754. `()` doesn't.
pub(crate) trait Rounding {
    fn operand(&self, number: Number) -> Number {
        number
    }

    fn result(&mut self, number: Number, _is_exact: bool) -> Number {
        number
    }

    /// Whether the steps of a polynomial round once.
    fn fuses_steps(&self) -> bool {
        true
    }

    /// What a cast to an 8-bit float gives.
    fn quantised(&mut self, _exact: Number, rounded: Number) -> Number {
        rounded
    }

    /// What a `detach!` gives.
    fn detached(&mut self, number: Number) -> Number {
        number
    }
}

impl Rounding for () {}

/// Any primitive but a reduction, which needs a whole row.
pub(crate) fn apply(
    primitive: Primitive,
    operands: &[Number],
    dtype: DType,
    rounding: &mut impl Rounding,
) -> Number {
    use Primitive::*;
    let a = operands[0];
    let is_float = operands[0].dtype.is_float();
    let read = |at: usize| rounding.operand(if at < operands.len() { operands[at] } else { a });
    let operands @ [_, b, _] = [read(0), read(1), read(2)];
    let order = || match is_float {
        true => operands[0].to_f64().partial_cmp(&b.to_f64()),
        false => Some(a.to_int().cmp(&b.to_int())),
    };
    match primitive {
        Eq => to_number(order().is_some_and(|order| order.is_eq())),
        Ne => to_number(!order().is_some_and(|order| order.is_eq())),
        Lt => to_number(order().is_some_and(|order| order.is_lt())),
        Le => to_number(order().is_some_and(|order| order.is_le())),
        HornerStep if rounding.fuses_steps() => apply(MulAdd, &operands, dtype, rounding),
        HornerStep => {
            let product = apply(Mul, &operands[..2], dtype, rounding);
            apply(Add, &[product, operands[2]], dtype, rounding)
        }
        LookUp => with_element!(dtype, T => {
            let mut item = [from_number::<T>(a)];
            gather(&[(b.bits as u32, operands[2].bits)], &mut item);
            to_number(item[0])
        }),
        Detach => rounding.detached(a),
        ToBits | FromBits => Number { dtype, ..a },
        RoundF16 => round_to(DType::F16, a),
        RoundBF16 => round_to(DType::BF16, a),
        RoundF8E4M3 => rounding.quantised(a, round_to(DType::F8E4M3, a)),
        RoundF8E5M2 => rounding.quantised(a, round_to(DType::F8E5M2, a)),
        Cast => round_to(dtype, a),
        Not if dtype == DType::Bool => to_number(a.bits == 0),
        _ if !is_float => Number::from_int(dtype, integer(primitive, a.to_int(), b.to_int())),
        _ => {
            let (result, is_exact) = match dtype {
                DType::F32 => single(primitive, operands),
                _ => double(primitive, operands),
            };
            rounding.result(result, is_exact)
        }
    }
}

/// The result, before it wraps.
fn integer(primitive: Primitive, a: i128, b: i128) -> i128 {
    let count = if (0..64).contains(&b) { b } else { 64 };
    match primitive {
        Primitive::Add => a + b,
        Primitive::Sub => a - b,
        Primitive::Mul => a.wrapping_mul(b),
        Primitive::Div => a.checked_div(b).unwrap_or(0),
        Primitive::Neg => -a,
        Primitive::And => a & b,
        Primitive::Or => a | b,
        Primitive::Xor => a ^ b,
        Primitive::Not => !a,
        Primitive::Shl => a << count,
        Primitive::Shr => a >> count,
        _ => unreachable!("{primitive:?} isn't for integers"),
    }
}

macro_rules! floats {
    ($($name:ident: $float:ty),*) => {$(
        /// The result, and whether it is exact.
        fn $name(primitive: Primitive, [a, b, c]: [Number; 3]) -> (Number, bool) {
            let read = |number: Number| <$float>::from_bits(number.bits as _);
            let (a, b, c) = (read(a), read(b), read(c));
            // Whether `x * y + z` is exactly `result`: both sides of the difference are two words.
            let is = |result: $float, x: $float, y: $float, z: $float| {
                let product = x * y;
                let difference = result - z;
                let z_kept = result - difference;
                let lost = (result - (difference + z_kept)) + (z_kept - z);
                product == difference && x.mul_add(y, -product) == lost
            };
            let (result, is_exact) = match primitive {
                Primitive::Add => (a + b, is(a + b, a, 1.0, b)),
                Primitive::Sub => (a - b, is(a - b, a, 1.0, -b)),
                Primitive::Mul => (a * b, is(a * b, a, b, 0.0)),
                Primitive::MulAdd => (a.mul_add(b, c), is(a.mul_add(b, c), a, b, c)),
                Primitive::Div => (a / b, is(a, a / b, b, 0.0)),
                Primitive::Sqrt => (a.sqrt(), is(a, a.sqrt(), a.sqrt(), 0.0)),
                Primitive::Neg => (-a, true),
                Primitive::Floor => (a.floor(), true),
                Primitive::Ceil => (a.ceil(), true),
                Primitive::Trunc => (a.trunc(), true),
                Primitive::RoundTiesEven => (a.round_ties_even(), true),
                _ => unreachable!("{primitive:?} isn't for floats"),
            };
            (to_number(result), is_exact || result.is_infinite())
        }
    )*};
}

floats!(single: f32, double: f64);
