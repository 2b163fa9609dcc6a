//! Integer arithmetic.

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::Function;
use crate::ptx::{Operand, Type};

/// PTX leaves a division by zero unspecified. This is unlike what any guarded division gives.
const DIVIDED_BY_ZERO: u64 = u64::MAX;

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let ty = opcode.take_type()?;
    let sets_carry = matches!(
        opcode.name,
        "add" | "sub" | "mad" | "addc" | "subc" | "madc"
    ) && opcode.take("cc");
    if sets_carry || matches!(opcode.name, "addc" | "subc" | "madc") {
        return with_carry(builder, opcode, operands, ty, sets_carry);
    }
    let name = opcode.name;
    let (arity, function): (usize, Function) = match name {
        "add" if ty == Type::Signed(32) && opcode.take("sat") => {
            (2, |a, b, _| (a as i32).saturating_add(b as i32) as u64)
        }
        "sub" if ty == Type::Signed(32) && opcode.take("sat") => {
            (2, |a, b, _| (a as i32).saturating_sub(b as i32) as u64)
        }
        "add" => (2, |a, b, _| a.wrapping_add(b)),
        "sub" => (2, |a, b, _| a.wrapping_sub(b)),
        "neg" => (1, |a, _, _| a.wrapping_neg()),
        "mul" => {
            let (target, sources) = builder.operands(operands, &[ty; 2])?;
            let zero = builder.constant(0);
            builder.assign(
                target,
                multiply_add(opcode, ty)?,
                &[sources[0], sources[1], zero],
            );
            return Ok(());
        }
        "mad" => (3, multiply_add(opcode, ty)?),
        "div" => (
            2,
            with_integer!(ty, T => |a, b, _| match b as T {
                0 => DIVIDED_BY_ZERO,
                divisor => (a as T).wrapping_div(divisor) as u64,
            }),
        ),
        "rem" => (
            2,
            with_integer!(ty, T => |a, b, _| match b as T {
                0 => DIVIDED_BY_ZERO,
                divisor => (a as T).wrapping_rem(divisor) as u64,
            }),
        ),
        "abs" => (
            1,
            with_integer!(ty, T => |a, _, _| (a as T).abs_diff(0) as u64),
        ),
        "sad" => (
            3,
            with_integer!(ty, T => |a, b, c| c.wrapping_add((a as T).abs_diff(b as T) as u64)),
        ),
        "min" if ty == Type::Signed(32) && opcode.take("relu") => {
            (2, |a, b, _| (a as i32).min(b as i32).max(0) as u64)
        }
        "max" if ty == Type::Signed(32) && opcode.take("relu") => {
            (2, |a, b, _| (a as i32).max(b as i32).max(0) as u64)
        }
        "min" => (
            2,
            with_integer!(ty, T => |a, b, _| (a as T).min(b as T) as u64),
        ),
        "max" => (
            2,
            with_integer!(ty, T => |a, b, _| (a as T).max(b as T) as u64),
        ),
        "dp2a" | "dp4a" => (3, dot_product(opcode, ty)?),
        _ => return Err(opcode.unsupported()),
    };
    builder.compute(operands, &[ty; 3][..arity], function)
}

/// The chosen part of `a * b`, plus `c`.
fn multiply_add(opcode: &mut Opcode, ty: Type) -> Result<Function> {
    Ok(match opcode.require(&["lo", "hi", "wide"])? {
        "lo" => |a, b, c| a.wrapping_mul(b).wrapping_add(c),
        "wide" => {
            with_integer!(ty, T => |a, b, c| {
                (a as T as u64).wrapping_mul(b as T as u64).wrapping_add(c)
            })
        }
        _ => with_integer!(ty, T => |a, b, c| {
            let product = (a as T as u128).wrapping_mul(b as T as u128);
            c.wrapping_add((product >> T::BITS) as u64)
        }),
    })
}

/// The `add.cc` and `addc` family. The flag is the same for signed and unsigned types.
fn with_carry(
    builder: &mut Builder,
    opcode: &mut Opcode,
    operands: &[Operand],
    ty: Type,
    sets_carry: bool,
) -> Result {
    let zero = builder.constant(0);
    let (target, a, b) = if opcode.name.starts_with("mad") {
        let (target, sources) = builder.operands(operands, &[ty; 3])?;
        let product = builder.temporary(multiply_add(opcode, ty)?, &[sources[0], sources[1], zero]);
        (target, product, sources[2])
    } else {
        let (target, sources) = builder.operands(operands, &[ty; 2])?;
        (target, sources[0], sources[1])
    };
    let carry_in = if opcode.name.ends_with('c') {
        builder.carry
    } else {
        zero
    };

    let unsigned = Type::Unsigned(8 * ty.bytes() as u32);
    let (result, carry_out): (Function, Function) = if opcode.name.starts_with("sub") {
        (
            |a, b, borrow| a.wrapping_sub(b).wrapping_sub(borrow),
            with_integer!(unsigned, T => |a, b, borrow| {
                u64::from((a as T as u128) < b as T as u128 + u128::from(borrow))
            }),
        )
    } else {
        (
            |a, b, carry| a.wrapping_add(b).wrapping_add(carry),
            with_integer!(unsigned, T => |a, b, carry| {
                ((a as T as u128 + b as T as u128 + u128::from(carry)) >> T::BITS) as u64
            }),
        )
    };
    // The target may be a source too, so it changes last.
    let result = builder.temporary(result, &[a, b, carry_in]);
    if sets_carry {
        builder.assign(builder.carry, carry_out, &[a, b, carry_in]);
    }
    builder.assign(target, |a, _, _| a, &[result]);
    Ok(())
}

fn dot_product(opcode: &mut Opcode, first: Type) -> Result<Function> {
    /// Sums the products of `$count` lanes of `a` with as many bytes of `b`, from byte `$skip`.
    macro_rules! dot {
        ($unsigned:ty, $signed:ty, $count:literal, $skip:literal) => {{
            let second = opcode.take_type()?;
            with_type!(first, A => with_type!(second, B => |a, b, c| {
                (0..$count).fold(c, |sum, lane| {
                    let a = (a >> (A::BITS * lane)) as A as i64;
                    let b = (b >> (8 * (lane + $skip))) as B as i64;
                    sum.wrapping_add_signed(a * b)
                })
            }; Type::U32 => u8, Type::Signed(32) => i8);
            Type::U32 => $unsigned, Type::Signed(32) => $signed)
        }};
    }
    let name = opcode.name;
    Ok(match name {
        "dp4a" => dot!(u8, i8, 4, 0),
        _ if opcode.require(&["lo", "hi"])? == "lo" => dot!(u16, i16, 2, 0),
        _ => dot!(u16, i16, 2, 2),
    })
}
