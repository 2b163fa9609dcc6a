//! Logic, shifts and bit fields.

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::Function;
use crate::ptx::{Operand, Type};

const NO_BIT_FOUND: u64 = u32::MAX as u64;

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let ty = opcode.take_type()?;
    let name = opcode.name;
    let (arity, function): (usize, Function) = match name {
        "and" => (2, |a, b, _| a & b),
        "or" => (2, |a, b, _| a | b),
        "xor" => (2, |a, b, _| a ^ b),
        "not" => (1, |a, _, _| !a),
        "cnot" => (1, with_integer!(ty, T => |a, _, _| u64::from(a as T == 0))),
        "shl" => (2, |a, b, _| a.unbounded_shl(b as u32)),
        "shr" => (
            2,
            with_integer!(ty, T => |a, b, _| (a as T).unbounded_shr(b as u32) as u64),
        ),
        "popc" => (
            1,
            with_integer!(ty, T => |a, _, _| (a as T).count_ones().into()),
        ),
        "clz" => (
            1,
            with_integer!(ty, T => |a, _, _| (a as T).leading_zeros().into()),
        ),
        "brev" => (
            1,
            with_integer!(ty, T => |a, _, _| (a as T).reverse_bits() as u64),
        ),
        "bfind" if opcode.take("shiftamt") => (
            1,
            with_integer!(ty, T => |a, _, _| {
                top_bit(a as T as i128).map_or(NO_BIT_FOUND, |bit| (T::BITS - 1 - bit).into())
            }),
        ),
        "bfind" => (
            1,
            with_integer!(ty, T => |a, _, _| {
                top_bit(a as T as i128).map_or(NO_BIT_FOUND, u64::from)
            }),
        ),
        "bfe" => (
            3,
            with_integer!(ty, T => |a, position, length| {
                let field = (a as T).unbounded_shr(u32::from(position as u8));
                extend(field as u64, u32::from(length as u8), T::MIN != 0)
            }),
        ),
        "prmt" => (3, permute),
        "shf" | "szext" | "bmsk" => match opcode.require(&["clamp", "wrap"])? {
            "clamp" => counted::<true>(opcode, ty)?,
            _ => counted::<false>(opcode, ty)?,
        },
        "bfi" => return four_sources(builder, operands, ty, insert_field),
        "lop3" => return four_sources(builder, operands, ty, look_up),
        _ => return Err(opcode.unsupported()),
    };
    builder.compute(operands, &[ty; 3][..arity], function)
}

/// The 32-bit instructions whose bit counts either stop at 32 or wrap around.
fn counted<const CLAMP: bool>(opcode: &mut Opcode, ty: Type) -> Result<(usize, Function)> {
    fn count<const CLAMP: bool>(bits: u64) -> u32 {
        if CLAMP {
            (bits as u32).min(32)
        } else {
            bits as u32 % 32
        }
    }
    let name = opcode.name;
    Ok(match name {
        "bmsk" => (2, |position, length, _| {
            ones(count::<CLAMP>(length)) << count::<CLAMP>(position)
        }),
        "szext" if ty.is_signed() => (2, |a, length, _| extend(a, count::<CLAMP>(length), true)),
        "szext" => (2, |a, length, _| extend(a, count::<CLAMP>(length), false)),
        _ if opcode.require(&["l", "r"])? == "l" => (3, |low, high, shift| {
            join(low, high, 0) << count::<CLAMP>(shift) >> 32
        }),
        _ => (3, |low, high, shift| {
            join(low, high, 0) >> count::<CLAMP>(shift)
        }),
    })
}

/// An assignment has three sources, so the last two of four, both 32 bits wide, are joined first.
fn four_sources(
    builder: &mut Builder,
    operands: &[Operand],
    ty: Type,
    function: Function,
) -> Result {
    let (target, sources) = builder.operands(operands, &[ty, ty, Type::U32, Type::U32])?;
    let joined = builder.temporary(join, &sources[2..]);
    builder.assign(target, function, &[sources[0], sources[1], joined]);
    Ok(())
}

fn join(low: u64, high: u64, _: u64) -> u64 {
    high << 32 | u64::from(low as u32)
}

fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// Extends the low `length` bits to the whole register.
fn extend(value: u64, length: u32, signed: bool) -> u64 {
    let negative = signed && length > 0 && value >> (length - 1).min(63) & 1 != 0;
    if negative {
        value | !ones(length)
    } else {
        value & ones(length)
    }
}

/// The position of the highest bit that differs from the sign.
fn top_bit(value: i128) -> Option<u32> {
    value.max(!value).checked_ilog2()
}

fn insert_field(field: u64, base: u64, position_and_length: u64) -> u64 {
    let position = u32::from(position_and_length as u8);
    let mask = ones(u32::from((position_and_length >> 32) as u8)).unbounded_shl(position);
    base & !mask | field.unbounded_shl(position) & mask
}

fn look_up(a: u64, b: u64, c_and_table: u64) -> u64 {
    let (c, table) = (c_and_table, c_and_table >> 32);
    let literal = |value: u64, wanted: u64| if wanted != 0 { value } else { !value };
    let true_rows = (0..8).filter(|row| table >> row & 1 != 0);
    true_rows.fold(0, |result, row| {
        result | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1)
    })
}

/// Each nibble of `selector` picks one of eight bytes, or with its top bit set, that byte's sign.
fn permute(low: u64, high: u64, selector: u64) -> u64 {
    let bytes = join(low, high, 0).to_le_bytes();
    let picked = [0, 4, 8, 12].map(|shift| {
        let nibble = (selector >> shift) as usize;
        let byte = bytes[nibble & 7];
        if nibble & 8 != 0 {
            (byte as i8 >> 7) as u8
        } else {
            byte
        }
    });
    u32::from_le_bytes(picked).into()
}
