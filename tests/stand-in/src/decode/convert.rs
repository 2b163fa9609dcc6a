//! `cvt`. A register may be wider than the type converted to, so results are extended.

use half::{bf16, f16};

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::Function;
use crate::ptx::{Operand, Type};
use crate::rounding::{Exact, Format, Rounding, narrow};

macro_rules! with_format {
    ($type:expr, $name:ident => $body:expr) => {
        with_type!($type, $name => $body;
            Type::F16 => f16, Type::Bf16 => bf16, Type::F32 => f32, Type::F64 => f64)
    };
}

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    if let Some(pair) = opcode.take_any(&["f16x2", "bf16x2"]) {
        let function: Function = if pair == "f16x2" {
            narrow_pair::<f16>
        } else {
            narrow_pair::<bf16>
        };
        let rounding = opcode.take_rounding().ok_or_else(|| opcode.unsupported())?;
        opcode.require(&["f32"])?;
        let (target, mut sources) = builder.operands(operands, &[Type::F32; 2])?;
        sources.push(builder.constant(rounding as u64));
        builder.assign(target, function, &sources);
        return Ok(());
    }
    if let Some(pair) = opcode.take_any(&["e4m3x2", "e5m2x2"]) {
        let function: Function = match pair {
            "e4m3x2" => |high, low, _| float8::<3, 0x7e>(high) << 8 | float8::<3, 0x7e>(low),
            _ => |high, low, _| float8::<2, 0x7b>(high) << 8 | float8::<2, 0x7b>(low),
        };
        for modifier in ["rn", "satfinite", "f32"] {
            opcode.require(&[modifier])?;
        }
        let (target, sources) = builder.operands(operands, &[Type::F32; 2])?;
        builder.assign(target, function, &sources);
        return Ok(());
    }
    let (to, from) = (opcode.take_type()?, opcode.take_type()?);
    let saturates = opcode.take("sat");
    let (function, rounding) = match (to.is_float(), from.is_float()) {
        (false, false) => (
            integer_to_integer(to, from, saturates)?,
            Some(Rounding::Zero),
        ),
        (false, true) => (float_to_integer(to, from)?, opcode.take_integer_rounding()),
        (true, false) => (integer_to_float(to, from)?, opcode.take_rounding()),
        (true, true) => float_to_float(opcode, to, from)?,
    };
    let rounding = builder.constant(rounding.ok_or_else(|| opcode.unsupported())? as u64);
    let (target, sources) = builder.operands(operands, &[from])?;
    builder.assign(target, function, &[sources[0], rounding]);
    if saturates && to.is_float() {
        builder.assign(target, with_format!(to, F => clamp_to_unit::<F>), &[target]);
    }
    Ok(())
}

fn integer_to_integer(to: Type, from: Type, saturates: bool) -> Result<Function> {
    Ok(if saturates {
        with_integer!(to, To => with_integer!(from, From => |a, _, _| {
            (a as From as i128).clamp(To::MIN.into(), To::MAX.into()) as u64
        }))
    } else {
        with_integer!(to, To => with_integer!(from, From => |a, _, _| a as From as To as u64))
    })
}

/// Always saturates, as Rust's `as` does, but differs from it on a NaN.
fn float_to_integer(to: Type, from: Type) -> Result<Function> {
    Ok(
        with_integer!(to, To => with_format!(from, From => |a, rounding, _| match From::widen(a) {
            x if !x.is_nan() => Rounding::from_bits(rounding).to_integral(x) as To as u64,
            _ if From::WIDTH == 64 || To::BITS == 64 => (1_u64 << (To::BITS - 1)) as To as u64,
            _ => 0,
        })),
    )
}

fn integer_to_float(to: Type, from: Type) -> Result<Function> {
    Ok(
        with_format!(to, To => with_integer!(from, From => |a, rounding, _| {
            Exact::from(a as From as i128).round::<To>(Rounding::from_bits(rounding))
        })),
    )
}

fn float_to_float(
    opcode: &mut Opcode,
    to: Type,
    from: Type,
) -> Result<(Function, Option<Rounding>)> {
    if to == from
        && let Some(rounding) = opcode.take_integer_rounding()
    {
        let function: Function = with_format!(to, F => |a, rounding, _| {
            narrow::<F>(Rounding::from_bits(rounding).to_integral(F::widen(a)), Rounding::Zero)
        });
        return Ok((function, Some(rounding)));
    }
    let function: Function = with_format!(to, To => with_format!(from, From => |a, rounding, _| {
        narrow::<To>(From::widen(a), Rounding::from_bits(rounding))
    }));
    // Only a conversion to a narrower type has to name its rounding.
    let implied = (to.bytes() >= from.bytes()).then_some(Rounding::Nearest);
    Ok((function, opcode.take_rounding().or(implied)))
}

fn narrow_pair<F: Format>(high: u64, low: u64, rounding: u64) -> u64 {
    let half = |bits| narrow::<F>(f32::widen(bits), Rounding::from_bits(rounding));
    half(high) << 16 | half(low)
}

/// The code of the 8-bit float that is nearest to an f32, among those up to the `LARGEST`.
fn float8<const FRACTION_BITS: u32, const LARGEST: u64>(bits: u64) -> u64 {
    let value = f32::widen(bits);
    if value.is_nan() {
        return 0x7f;
    }
    // In each binade the values are whole steps apart, and the subnormals have the first one's.
    let mut step = 2.0_f64.powi(2 - (1 << (6 - FRACTION_BITS)) - FRACTION_BITS as i32);
    let mut skipped = 0;
    while skipped < LARGEST && value.abs() >= step * f64::from(2 << FRACTION_BITS) {
        (step, skipped) = (2.0 * step, skipped + (1 << FRACTION_BITS));
    }
    let code = skipped.saturating_add((value.abs() / step).round_ties_even() as u64);
    code.min(LARGEST) | u64::from(value.is_sign_negative()) << 7
}

/// A NaN becomes +0.
fn clamp_to_unit<F: Format>(a: u64, _: u64, _: u64) -> u64 {
    match F::widen(a) {
        value if value > 0.0 => narrow::<F>(value.min(1.0), Rounding::Zero),
        _ => 0,
    }
}
