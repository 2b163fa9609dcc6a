//! Branches and calls.

use super::builder::{Builder, Place, Symbol};
use super::opcode::Opcode;
use crate::Result;
use crate::program::Step;
use crate::ptx::{Operand, Space, Type, refuse};

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    // A promise that the whole warp goes the same way, which changes no result.
    opcode.take("uni");
    let step = match (opcode.name, operands) {
        ("call", _) => return call(builder, operands),
        ("bra", [target]) => Step::Jump(builder.label(target)?),
        ("brx", [index, table]) if opcode.take("idx") => {
            let index = builder.source(index, Type::U32)?;
            let Symbol::Targets(labels) = builder.symbol(table)? else {
                return Err(refuse("expected a list of branch targets"));
            };
            Step::JumpTable {
                index,
                labels: labels.clone(),
            }
        }
        ("ret", []) => Step::Return,
        ("exit", []) => Step::Exit,
        ("trap", []) => Step::Trap,
        _ => return Err(opcode.unsupported()),
    };
    builder.emit(step);
    Ok(())
}

fn call(builder: &mut Builder, operands: &[Operand]) -> Result {
    let (results, rest) = match operands {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        _ => (&[][..], operands),
    };
    let (callee, arguments) = match rest {
        [callee] => (callee, &[][..]),
        [callee, Operand::List(arguments)] => (callee, &arguments[..]),
        _ => return Err(refuse("indirect calls are not supported")),
    };
    let Symbol::Function(signature) = builder.symbol(callee)? else {
        return Err(refuse("expected a function"));
    };
    let mut steps = Vec::new();
    for (ours, theirs) in pair_up(builder, arguments, &signature.parameters)? {
        steps.push(Step::Pass {
            from: ours.cells.clone(),
            to: theirs.cells.start,
        });
    }
    steps.push(Step::Call(signature.start));
    for (ours, theirs) in pair_up(builder, results, &signature.results)? {
        steps.push(Step::Pass {
            from: theirs.cells.clone(),
            to: ours.cells.start,
        });
    }
    steps.into_iter().for_each(|step| builder.emit(step));
    Ok(())
}

/// Pairs the caller's `.param` variables with the callee's.
fn pair_up<'a>(
    builder: &'a Builder,
    operands: &[Operand],
    formals: &'a [Place],
) -> Result<Vec<(&'a Place, &'a Place)>> {
    let mismatch = || refuse("the call doesn't match the function's parameters");
    if operands.len() != formals.len() {
        return Err(mismatch());
    }
    let pair = |(operand, formal): (_, &'a Place)| match builder.symbol(operand)? {
        Symbol::Variable(place)
            if place.space == Space::Param && place.cells.len() == formal.cells.len() =>
        {
            Ok((place, formal))
        }
        _ => Err(mismatch()),
    };
    operands.iter().zip(formals).map(pair).collect()
}
