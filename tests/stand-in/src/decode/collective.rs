//! Barriers, shuffles and votes: the instructions at which threads wait for each other.

use super::builder::Builder;
use super::opcode::Opcode;
use crate::Result;
use crate::program::{Collective, Operation, Reduction, Shuffle, Step};
use crate::ptx::{Operand, Type, refuse};

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let name = opcode.name;
    let collective = match name {
        "activemask" => {
            return Err(refuse(
                "`activemask` depends on how a GPU schedules a warp: name the lanes, or use a ballot",
            ));
        }
        "shfl" => shuffle(builder, opcode, operands)?,
        "vote" => vote(builder, opcode, operands)?,
        "bar" if opcode.take("warp") => {
            opcode.require(&["sync"])?;
            let mask = builder.sources(operands, &[Type::U32])?[0];
            Collective::new(Operation::Barrier, Some(mask))
        }
        _ => block_barrier(builder, opcode, operands)?,
    };
    builder.program.has_warp_collectives |= collective.mask.is_some();
    builder.emit(Step::Collective(Box::new(collective)));
    Ok(())
}

fn shuffle(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result<Collective> {
    opcode.require(&["sync"])?;
    opcode.require(&["b32"])?;
    let mode = match opcode.require(&["up", "down", "bfly", "idx"])? {
        "up" => Shuffle::Up,
        "down" => Shuffle::Down,
        "bfly" => Shuffle::Butterfly,
        _ => Shuffle::Index,
    };
    let (target, in_range) = match operands.first() {
        Some(Operand::Pair(value, predicate)) => (
            builder.target(&Operand::Name(value))?,
            Some(builder.target(&Operand::Name(predicate))?),
        ),
        Some(value) => (builder.target(value)?, None),
        None => return Err(opcode.unsupported()),
    };
    let sources = builder.sources(&operands[1..], &[Type::U32; 4])?;
    Ok(Collective {
        target: Some(target),
        in_range,
        sources: [sources[0], sources[1], sources[2]],
        ..Collective::new(Operation::Shuffle(mode), Some(sources[3]))
    })
}

fn vote(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result<Collective> {
    opcode.require(&["sync"])?;
    let (reduction, ty) = match opcode.require(&["all", "any", "uni", "ballot"])? {
        "all" => (Reduction::All, "pred"),
        "any" => (Reduction::Any, "pred"),
        "uni" => (Reduction::Uniform, "pred"),
        _ => (Reduction::Ballot, "b32"),
    };
    opcode.require(&[ty])?;
    let (target, sources) = builder.operands(operands, &[Type::Pred, Type::U32])?;
    Ok(Collective {
        target: Some(target),
        sources: [sources[0]; 3],
        ..Collective::new(Operation::Reduce(reduction), Some(sources[1]))
    })
}

/// Every thread has to reach the same instruction, so the barrier's number tells nothing more.
fn block_barrier(
    builder: &mut Builder,
    opcode: &mut Opcode,
    operands: &[Operand],
) -> Result<Collective> {
    opcode.take("cta");
    opcode.take("aligned");
    match (opcode.require(&["sync", "red"])?, operands) {
        ("sync", [Operand::Integer(0..16)]) => Ok(Collective::new(Operation::Barrier, None)),
        ("red", [target, Operand::Integer(0..16), predicate]) => {
            let (reduction, ty) = match opcode.require(&["and", "or", "popc"])? {
                "and" => (Reduction::All, "pred"),
                "or" => (Reduction::Any, "pred"),
                _ => (Reduction::Count, "u32"),
            };
            opcode.require(&[ty])?;
            Ok(Collective {
                target: Some(builder.target(target)?),
                sources: [builder.source(predicate, Type::Pred)?; 3],
                ..Collective::new(Operation::Reduce(reduction), None)
            })
        }
        _ => Err(opcode.unsupported()),
    }
}
