//! Moves, loads and stores.

use super::builder::{Builder, Symbol};
use super::opcode::Opcode;
use crate::Result;
use crate::program::{Access, Function, Preload, Register, Step};
use crate::ptx::{Operand, Space, Type, refuse};

/// Modifiers that steer caches and change no result.
const CACHE_HINTS: &[&str] = &[
    "volatile",
    "weak",
    "nc",
    "ca",
    "cg",
    "cs",
    "lu",
    "cv",
    "wb",
    "wt",
    "L1::no_allocate",
    "L1::evict_first",
    "L1::evict_last",
    "L1::evict_normal",
    "L2::64B",
    "L2::128B",
    "L2::256B",
];

pub fn decode(builder: &mut Builder, opcode: &mut Opcode, operands: &[Operand]) -> Result {
    let ty = opcode.take_type()?;
    match (opcode.name, operands) {
        ("mov", [Operand::List(parts), whole]) => unpack(builder, ty, parts, whole),
        ("mov", [whole, Operand::List(parts)]) => pack(builder, ty, whole, parts),
        ("mov", _) => builder.compute(operands, &[ty], |a, _, _| a),
        // The spaces don't overlap, so an address needs no conversion. Each access checks its own.
        ("cvta", _) if opcode.take_with(Space::named).is_some() => {
            opcode.take("to");
            builder.compute(operands, &[ty], |a, _, _| a)
        }
        ("ld" | "ldu", [data, Operand::Address(address)]) => {
            let space = opcode.take_with(Space::named);
            let targets = elements(opcode, data)?
                .iter()
                .map(|each| builder.target(each));
            let targets = targets.collect::<Result<_>>()?;
            let access = access(builder, opcode, space, ty, address, targets)?;
            if preload(builder, &access, address).is_none() {
                builder.emit(Step::Load(access));
            }
            Ok(())
        }
        ("st", [Operand::Address(address), data]) => {
            let space = opcode.take_with(Space::named);
            let sources = elements(opcode, data)?.iter().map(|each| match space {
                Some(Space::Global) => builder.source(each, ty),
                _ => builder.copied_source(each, ty),
            });
            let sources = sources.collect::<Result<_>>()?;
            let access = access(builder, opcode, space, ty, address, sources)?;
            builder.emit(Step::Store(access));
            Ok(())
        }
        _ => Err(opcode.unsupported()),
    }
}

/// A kernel's parameters never change, so a load from a fixed place in one is only a move. One that
/// would fault stays a load.
fn preload(builder: &mut Builder, access: &Access, address: &Operand) -> Option<()> {
    let Ok(Symbol::Variable(place)) = builder.symbol(address) else {
        return None;
    };
    let offset = access.offset as usize;
    let fixed = access.space == Some(Space::Param)
        && builder.kernel_parameters.contains(&place.cells)
        && offset.is_multiple_of(access.size)
        && offset.checked_add(access.size)? <= place.cells.len();
    let first = fixed.then(|| place.cells.start + offset)?;
    for (start, &target) in (first..).step_by(access.width).zip(&access.registers) {
        let register = builder.new_register();
        builder.preloads.push(Preload {
            register,
            cells: start..start + access.width,
            signed: access.signed,
        });
        builder.assign(target, |a, _, _| a, &[register]);
    }
    Some(())
}

fn elements<'a, 'b>(opcode: &mut Opcode, data: &'a Operand<'b>) -> Result<&'a [Operand<'b>]> {
    let elements = match data {
        Operand::List(elements) => elements,
        scalar => std::slice::from_ref(scalar),
    };
    match (opcode.take_any(&["v2", "v4"]), elements.len()) {
        (None, 1) | (Some("v2"), 2) | (Some("v4"), 4) => Ok(elements),
        _ => Err(opcode.unsupported()),
    }
}

fn access(
    builder: &mut Builder,
    opcode: &mut Opcode,
    space: Option<Space>,
    ty: Type,
    address: &Operand,
    registers: Box<[Register]>,
) -> Result<Box<Access>> {
    while opcode.take_any(CACHE_HINTS).is_some() {}
    let (base, offset) = match *address {
        Operand::Offset(name, offset) => (&Operand::Name(name), offset),
        _ => (address, 0),
    };
    Ok(Box::new(Access {
        space,
        base: builder.source(base, Type::Unsigned(64))?,
        offset,
        width: ty.bytes(),
        size: ty.bytes() * registers.len(),
        line: builder.line,
        signed: ty.is_signed(),
        registers,
        inspected: true,
    }))
}

fn part_bits(whole: Type, parts: &[Operand]) -> Result<u32> {
    match (whole, parts.len()) {
        (Type::Unsigned(bits @ 16..), 2) => Ok(bits / 2),
        (Type::Unsigned(bits @ 32..), 4) => Ok(bits / 4),
        _ => Err(refuse("unsupported packing")),
    }
}

fn unpack(builder: &mut Builder, ty: Type, parts: &[Operand], whole: &Operand) -> Result {
    let bits = part_bits(ty, parts)?;
    let whole = builder.source(whole, ty)?;
    for (index, part) in (0..).zip(parts) {
        let shift = builder.constant(index * u64::from(bits));
        builder.assign(
            builder.target(part)?,
            |a, shift, _| a >> shift,
            &[whole, shift],
        );
    }
    Ok(())
}

fn pack(builder: &mut Builder, ty: Type, whole: &Operand, parts: &[Operand]) -> Result {
    let bits = part_bits(ty, parts)?;
    let whole = builder.target(whole)?;
    let width = builder.constant(bits.into());
    // From the top part down; whatever the target held is shifted out of its type.
    for part in parts.iter().rev() {
        let part = builder.source(part, Type::Unsigned(bits))?;
        let append: Function = |high, low, bits| high << bits | low & ((1 << bits) - 1);
        builder.assign(whole, append, &[whole, part, width]);
    }
    Ok(())
}
