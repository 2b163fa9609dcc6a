//! Comparisons and selections. Only the lowest bit of a predicate counts.

use std::cmp::Ordering;

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::{Function, Register};
use crate::ptx::{Operand, Type};
use crate::rounding::Format;

// A comparison is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

const SELECT: Function = |a, b, predicate| if predicate & 1 != 0 { a } else { b };

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let ty = opcode.take_type()?;
    match (opcode.name, operands) {
        ("selp", _) => builder.compute(operands, &[ty, ty, Type::Pred], SELECT),
        ("slct", _) => {
            let condition = opcode.take_type()?;
            let function: Function = match condition {
                Type::Signed(32) => |a, b, c| if c as i32 >= 0 { a } else { b },
                Type::F32 => |a, b, c| if f32::widen(c) >= 0.0 { a } else { b },
                _ => return Err(opcode.unsupported()),
            };
            builder.compute(operands, &[ty, ty, condition], function)
        }
        ("testp", _) => builder.compute(operands, &[ty], classify(opcode, ty)?),
        ("setp", [Operand::Pair(first, second), sources @ ..]) => {
            let targets = [
                builder.target(&Operand::Name(first))?,
                builder.target(&Operand::Name(second))?,
            ];
            compare(builder, opcode, ty, &targets, sources)
        }
        ("setp", [target, sources @ ..]) => {
            compare(builder, opcode, ty, &[builder.target(target)?], sources)
        }
        ("set", [target, sources @ ..]) => {
            let truth = match ty {
                Type::F32 => 1.0_f32.to_bits().into(),
                Type::U32 | Type::Signed(32) => u64::MAX,
                _ => return Err(opcode.unsupported()),
            };
            let (compared, predicate) = (opcode.take_type()?, builder.new_register());
            compare(builder, opcode, compared, &[predicate], sources)?;
            let choices = [builder.constant(truth), builder.constant(0), predicate];
            builder.assign(builder.target(target)?, SELECT, &choices);
            Ok(())
        }
        _ => Err(opcode.unsupported()),
    }
}

/// Sets the first target to the comparison and any second one to its negation, each combined
/// with a third source if there is a Boolean modifier.
fn compare(
    builder: &mut Builder,
    opcode: &mut Opcode,
    ty: Type,
    targets: &[Register],
    sources: &[Operand],
) -> Result {
    let outcomes = opcode
        .take_with(|name| outcomes(name, ty))
        .ok_or_else(|| opcode.unsupported())?;
    let holds: Function = if ty.is_float() {
        with_float!(ty, F => |a, b, outcomes| {
            is_among(F::widen(a).partial_cmp(&F::widen(b)), outcomes)
        })
    } else {
        with_integer!(ty, T => |a, b, outcomes| is_among(Some((a as T).cmp(&(b as T))), outcomes))
    };
    let combine = opcode.take_with(|name| -> Option<Function> {
        match name {
            "and" => Some(|p, q, _| p & q),
            "or" => Some(|p, q, _| p | q),
            "xor" => Some(|p, q, _| p ^ q),
            _ => None,
        }
    });
    let types = [ty, ty, Type::Pred];
    let mut sources = builder.sources(sources, &types[..if combine.is_some() { 3 } else { 2 }])?;
    // The first target may be the third source, which the second target still needs.
    if let Some(third) = sources.get_mut(2) {
        *third = builder.temporary(|p, _, _| p, &[*third]);
    }
    for (&target, outcomes) in targets.iter().zip([outcomes, !outcomes]) {
        let outcomes = builder.constant(outcomes);
        builder.assign(target, holds, &[sources[0], sources[1], outcomes]);
        if let Some(combine) = combine {
            builder.assign(target, combine, &[target, sources[2]]);
        }
    }
    Ok(())
}

fn outcomes(name: &str, ty: Type) -> Option<u64> {
    let unsigned = matches!(ty, Type::Unsigned(_));
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        "lo" if unsigned => LESS,
        "ls" if unsigned => LESS | EQUAL,
        "hi" if unsigned => GREATER,
        "hs" if unsigned => GREATER | EQUAL,
        "num" if ty.is_float() => LESS | EQUAL | GREATER,
        "nan" if ty.is_float() => UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" if ty.is_float() => {
            outcomes(&name[..2], ty)? | UNORDERED
        }
        _ => return None,
    })
}

fn is_among(ordering: Option<Ordering>, outcomes: u64) -> u64 {
    let outcome = match ordering {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    u64::from(outcome & outcomes != 0)
}

fn classify(opcode: &mut Opcode, ty: Type) -> Result<Function> {
    macro_rules! test {
        (|$x:ident| $holds:expr) => {
            with_float!(ty, F => |a, _, _| {
                let $x = F::from_bits(a as _);
                u64::from($holds)
            })
        };
    }
    let classes = [
        "finite",
        "infinite",
        "number",
        "notanumber",
        "subnormal",
        "normal",
    ];
    Ok(match opcode.require(&classes)? {
        "finite" => test!(|x| x.is_finite()),
        "infinite" => test!(|x| x.is_infinite()),
        "number" => test!(|x| !x.is_nan()),
        "notanumber" => test!(|x| x.is_nan()),
        "subnormal" => test!(|x| x.is_subnormal()),
        // PTX counts the zeros as normal.
        _ => test!(|x| x.is_normal() || x == 0.0),
    })
}
