//! Arithmetic on `f32` and `f64`.

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::Function;
use crate::ptx::{Operand, Type, refuse};
use crate::rounding::{Exact, Format, Rounding, narrow};

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let ty = opcode.take_type()?;
    let keeps_nan = matches!(opcode.name, "min" | "max") && opcode.take("NaN");
    let (arity, function): (usize, Function) = match opcode.name {
        "abs" => (1, with_float!(ty, F => |a, _, _| with_sign::<F>(a, 0))),
        "neg" => (1, with_float!(ty, F => |a, _, _| with_sign::<F>(a, !a))),
        // The sign comes from the first source.
        "copysign" => (
            2,
            with_float!(ty, F => |a, b, _| a & F::SIGN | b & !F::SIGN),
        ),
        "min" if keeps_nan => (2, with_float!(ty, F => extreme::<F, false, true>)),
        "max" if keeps_nan => (2, with_float!(ty, F => extreme::<F, true, true>)),
        "min" => (2, with_float!(ty, F => extreme::<F, false, false>)),
        "max" => (2, with_float!(ty, F => extreme::<F, true, false>)),
        name => {
            let arity = match name {
                "rcp" | "sqrt" => 1,
                "fma" | "mad" => 3,
                _ => 2,
            };
            (arity, rounded(opcode, ty)?)
        }
    };
    builder.compute(operands, &[ty; 3][..arity], function)
}

fn rounded(opcode: &mut Opcode, ty: Type) -> Result<Function> {
    let name = opcode.name;
    Ok(match opcode.take_rounding() {
        Some(Rounding::Nearest) => nearest(name, ty)?,
        Some(Rounding::Zero) => {
            with_float!(ty, F => directed::<F, { Rounding::Zero as u64 }>(name))
        }
        Some(Rounding::Down) => {
            with_float!(ty, F => directed::<F, { Rounding::Down as u64 }>(name))
        }
        Some(Rounding::Up) => with_float!(ty, F => directed::<F, { Rounding::Up as u64 }>(name)),
        None => {
            return Err(refuse(format!(
                "`{name}` has no rounding modifier, so it may be fused: compile with --fmad=false"
            )));
        }
    })
}

/// The common case runs on the host's own arithmetic.
fn nearest(name: &str, ty: Type) -> Result<Function> {
    macro_rules! on_host {
        (|$($input:ident),*| $result:expr) => {
            with_float!(ty, F => |a, b, c| {
                let [$($input,)* ..] = [a, b, c].map(|bits| F::from_bits(bits as _));
                let result: F = $result;
                if result.is_nan() {
                    // A branch, unlike a select, keeps the test off the path to the next instruction.
                    std::hint::cold_path();
                    return F::nan(&[$($input as f64),*]);
                }
                result.to_bits() as u64
            })
        };
    }
    Ok(match name {
        "add" => on_host!(|a, b| a + b),
        "sub" => on_host!(|a, b| a - b),
        "mul" => on_host!(|a, b| a * b),
        "div" => on_host!(|a, b| a / b),
        "rcp" => on_host!(|a| a.recip()),
        "sqrt" => on_host!(|a| a.sqrt()),
        _ => on_host!(|a, b, c| a.mul_add(b, c)),
    })
}

fn directed<F: Format, const ROUNDING: u64>(name: &str) -> Function {
    match name {
        "add" => |a, b, _| fused::<F>(F::widen(a), 1.0, F::widen(b), ROUNDING),
        "sub" => |a, b, _| fused::<F>(F::widen(b), -1.0, F::widen(a), ROUNDING),
        "mul" => |a, b, _| {
            let (a, b) = (F::widen(a), F::widen(b));
            // Adding a zero of the product's own sign changes nothing in any direction.
            fused::<F>(a, b, 0.0_f64.copysign(a * b), ROUNDING)
        },
        "div" => |a, b, _| quotient::<F>(F::widen(a), F::widen(b), ROUNDING),
        "rcp" => |a, _, _| quotient::<F>(1.0, F::widen(a), ROUNDING),
        "sqrt" => |a, _, _| match F::widen(a) {
            a if a > 0.0 && a.is_finite() => Exact::from(a)
                .sqrt()
                .round::<F>(Rounding::from_bits(ROUNDING)),
            a => special::<F>(a.sqrt(), &[a]),
        },
        _ => |a, b, c| fused::<F>(F::widen(a), F::widen(b), F::widen(c), ROUNDING),
    }
}

fn fused<F: Format>(a: f64, b: f64, c: f64, rounding: u64) -> u64 {
    if !(a.is_finite() && b.is_finite() && c.is_finite()) {
        return special::<F>(a.mul_add(b, c), &[a, b, c]);
    }
    let rounding = Rounding::from_bits(rounding);
    Exact::from(a)
        .times(b.into())
        .plus(c.into(), rounding)
        .round::<F>(rounding)
}

fn quotient<F: Format>(a: f64, b: f64, rounding: u64) -> u64 {
    if !(a.is_finite() && b.is_finite()) || b == 0.0 {
        return special::<F>(a / b, &[a, b]);
    }
    Exact::from(a)
        .over(b.into())
        .round::<F>(Rounding::from_bits(rounding))
}

/// A zero, an infinity or a NaN, which are the same in every direction.
fn special<F: Format>(result: f64, inputs: &[f64]) -> u64 {
    if result.is_nan() {
        F::nan(inputs)
    } else {
        narrow::<F>(result, Rounding::Nearest)
    }
}

/// Unlike IEEE 754's, a GPU's `abs` and `neg` treat a NaN as arithmetic does.
fn with_sign<F: Format>(bits: u64, sign: u64) -> u64 {
    let value = F::widen(bits);
    match value.is_nan() {
        true if F::WIDTH == 64 => bits,
        true => F::nan(&[value]),
        false => bits & !F::SIGN | sign & F::SIGN,
    }
}

/// `min` and `max`, which put -0 below +0.
fn extreme<F: Format, const MAX: bool, const KEEPS_NAN: bool>(a: u64, b: u64, _: u64) -> u64 {
    let (x, y) = (F::widen(a), F::widen(b));
    match (x.is_nan(), y.is_nan()) {
        (false, false) if x.total_cmp(&y).is_gt() == MAX => a,
        (false, false) => b,
        (false, true) if !KEEPS_NAN => a,
        (true, false) if !KEEPS_NAN => b,
        _ => F::nan(&[x, y]),
    }
}
