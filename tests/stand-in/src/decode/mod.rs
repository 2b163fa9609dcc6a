//! Turns the syntax tree into a [`Program`], refusing whatever it doesn't know exactly.

// `with_integer!` repeats each cast to `u64` for every type, `u64` among them.
#![allow(clippy::unnecessary_cast)]

/// Evaluates `$body` with `$name` as the Rust type that `$type` maps to.
macro_rules! with_type {
    ($type:expr, $name:ident => $body:expr; $($pattern:pat => $rust:ty),*) => {
        match $type {
            $($pattern => {
                type $name = $rust;
                $body
            })*
            other => return Err($crate::ptx::refuse(format!("unsupported type {other:?}"))),
        }
    };
}

/// [`with_type`] for every integer type.
macro_rules! with_integer {
    ($type:expr, $name:ident => $body:expr) => {
        with_type!($type, $name => $body;
            Type::Unsigned(8) => u8, Type::Unsigned(16) => u16,
            Type::Unsigned(32) => u32, Type::Unsigned(64) => u64,
            Type::Signed(8) => i8, Type::Signed(16) => i16,
            Type::Signed(32) => i32, Type::Signed(64) => i64)
    };
}

/// [`with_type`] for the floats that have arithmetic.
macro_rules! with_float {
    ($type:expr, $name:ident => $body:expr) => {
        with_type!($type, $name => $body; Type::F32 => f32, Type::F64 => f64)
    };
}

mod bits;
mod builder;
mod collective;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod opcode;
mod transfer;
mod variables;

pub use variables::Globals;

use crate::Result;
use crate::program::{Entry, Program, Step};
use crate::ptx::{self, Instruction, Statement, Unit, quote_line, refuse};
use builder::{Builder, Signature, Symbol};
use opcode::Opcode;

/// Decodes `unit`, which was parsed from `source`, and puts its tables in `globals`.
pub fn decode(source: &str, unit: &Unit, globals: &mut Globals) -> Result<Program> {
    let mut builder = Builder::new();
    match module(&mut builder, unit, globals) {
        Ok(()) => Ok(builder.finish()),
        Err(error) => Err(error.at(quote_line(source, builder.line))),
    }
}

fn module<'a>(builder: &mut Builder<'a>, unit: &Unit<'a>, globals: &mut Globals) -> Result {
    for declaration in &unit.variables {
        variables::declare_in_module(builder, declaration, globals)?;
    }
    // A call may come before its callee.
    let mut signatures = Vec::new();
    for function in &unit.functions {
        let mut place = |declarations: &[ptx::Declaration]| -> Result<Vec<_>> {
            declarations
                .iter()
                .map(|each| variables::place(builder, each))
                .collect()
        };
        let signature = Signature {
            results: place(&function.results)?,
            parameters: place(&function.parameters)?,
            start: builder.new_label(),
        };
        builder.define(function.name, Symbol::Function(signature.clone()));
        signatures.push(signature);
    }
    let mut functions = unit.functions.iter().zip(signatures);
    functions.try_for_each(|(each, signature)| function(builder, each, signature))
}

fn function<'a>(
    builder: &mut Builder<'a>,
    function: &ptx::Function<'a>,
    signature: Signature,
) -> Result {
    builder.line = function.line;
    builder.shared_in_use.clear();
    builder.open_scope();
    let declarations = function.results.iter().chain(&function.parameters);
    for (declaration, place) in
        declarations.zip(signature.results.iter().chain(&signature.parameters))
    {
        builder.define(declaration.name, Symbol::Variable(place.clone()));
    }
    if function.is_kernel {
        let places = signature.parameters.iter();
        builder.kernel_parameters = places.map(|place| place.cells.clone()).collect();
    }
    builder.bind(signature.start);
    block(builder, &function.body)?;
    builder.emit(Step::Return);
    builder.close_scope();

    if function.is_kernel {
        builder.program.entries.push(Entry {
            name: function.name.to_owned(),
            start: signature.start,
            parameters: std::mem::take(&mut builder.kernel_parameters),
            preloads: std::mem::take(&mut builder.preloads),
            static_shared_bytes: builder.shared_in_use.iter().map(|cells| cells.len()).sum(),
            max_threads: function.max_threads,
        });
    }
    Ok(())
}

fn block<'a>(builder: &mut Builder<'a>, statements: &[Statement<'a>]) -> Result {
    builder.open_scope();
    // A branch may come before its label.
    for statement in statements {
        if let Statement::Label(name) = statement {
            let label = builder.new_label();
            builder.define(name, Symbol::Label(label));
        }
    }
    for statement in statements {
        if let Statement::BranchTargets(name, targets) = statement {
            let labels = targets.iter().map(|target| builder.label(target));
            builder.define(name, Symbol::Targets(labels.collect::<Result<_>>()?));
        }
    }
    for statement in statements {
        match statement {
            Statement::Registers(name, count) => builder.declare_registers(name, *count),
            Statement::Variable(declaration) => variables::declare(builder, declaration)?,
            Statement::Label(name) => builder.bind(builder.label(&ptx::Operand::Name(name))?),
            Statement::BranchTargets(..) => {}
            Statement::Block(inner) => block(builder, inner)?,
            Statement::Instruction(instruction) => guarded(builder, instruction)?,
        }
    }
    builder.close_scope();
    Ok(())
}

/// A guard becomes a jump, so that unguarded instructions pay nothing for the possibility.
fn guarded(builder: &mut Builder, instruction: &Instruction) -> Result {
    builder.line = instruction.line;
    let Some((name, value)) = instruction.guard else {
        return unguarded(builder, instruction);
    };
    let predicate = builder.source(&ptx::Operand::Name(name), ptx::Type::Pred)?;
    if let ("bra" | "bra.uni", [target]) = (instruction.opcode, &instruction.operands[..]) {
        let label = builder.label(target)?;
        builder.emit(Step::JumpIf {
            predicate,
            value,
            label,
        });
    } else {
        let label = builder.new_label();
        builder.emit(Step::JumpIf {
            predicate,
            value: !value,
            label,
        });
        unguarded(builder, instruction)?;
        builder.bind(label);
    }
    Ok(())
}

fn unguarded(builder: &mut Builder, instruction: &Instruction) -> Result {
    let mut opcode = Opcode::new(instruction.opcode)?;
    let family = match opcode.name {
        "mov" | "ld" | "ldu" | "st" | "cvta" => transfer::decode,
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" => control::decode,
        "bar" | "barrier" | "shfl" | "vote" | "activemask" => collective::decode,
        "setp" | "set" | "selp" | "slct" | "testp" => compare::decode,
        "cvt" => convert::decode,
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "bfe" | "bfi"
        | "prmt" | "popc" | "clz" | "brev" | "bfind" | "szext" | "bmsk" => bits::decode,
        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" | "abs" | "neg" | "min"
        | "max" | "copysign"
            if opcode.has_float_type() =>
        {
            float::decode
        }
        "add" | "sub" | "mul" | "mad" | "div" | "rem" | "abs" | "neg" | "min" | "max" | "addc"
        | "subc" | "madc" | "sad" | "dp2a" | "dp4a" => integer::decode,
        _ => {
            return Err(refuse(format!(
                "unknown instruction `{}`",
                instruction.opcode
            )));
        }
    };
    family(builder, &mut opcode, &instruction.operands)?;
    opcode.finish()
}
