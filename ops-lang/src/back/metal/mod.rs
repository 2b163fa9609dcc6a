//! The Metal Shading Language, which is C++ 14 with address spaces.

mod function;
mod rows;

use super::cpp::{self, ElementCall, StridedLoop};
use super::entry_point::{bound_tensors, entry_name};
use super::linked::Linked;
use super::spec::Slot;
use super::tables::Tables;
use super::{AXES, BoundTensor, EntryPoint, Meaning, identifier, print};
use crate::DType;
use crate::middle::link::Instance;

pub(super) use rows::standalone_rows;

pub(super) const INCLUDE: &str = "#include <metal_stdlib>\n";

/// Safe mode still fuses a product with a sum, so that is turned off after it.
const EXACT_MATHS: &str = "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n";

/// Text with those pragmas. Apple's specification doesn't say from which version they are known, and a compiler that
/// ignored them would keep its fast maths, so there they are an error.
fn insisting_on_pragmas(text: &str) -> String {
    format!(
        "#ifdef __FAST_MATH__
// A compiler that doesn't know `METAL fp` needs `-fno-fast-math -ffp-contract=off`.
#pragma clang diagnostic push
#pragma clang diagnostic error \"-Wunknown-pragmas\"
#endif
{text}#ifdef __FAST_MATH__
#pragma clang diagnostic pop
#endif
"
    )
}

/// Metal has 31 places for buffers, and the arguments take the first.
const MOST_TENSORS: usize = 30;

/// A kernel over rows needs just so many threads. The others work with any number.
const GROUP_SIZE: u32 = 256;

/// The prelude, the tables and the functions.
pub(super) fn functions(instances: &[Instance], tables: &Tables) -> String {
    let look_ups = cpp::look_ups(tables, "static inline", "device ", convert);
    let functions = print::functions(&function::Msl, "", instances, tables);
    format!("{}{look_ups}{functions}", include_str!("prelude.metal"))
}

/// A file, up to its kernels.
fn module(instances: &[Instance], tables: &Tables) -> String {
    let pragmas = insisting_on_pragmas(EXACT_MATHS);
    format!("{INCLUDE}{pragmas}\n{}", functions(instances, tables))
}

/// What a kernel starts with, to give the functions its tables, given the name of an operand's buffer.
fn tables_variable(tables: &Tables, buffer: impl Fn(usize) -> String) -> String {
    cpp::tables_variable(tables, |name, table| {
        format!("{} + a.{name}_first", buffer(table.arg))
    })
}

fn bind(slots: &[Slot], tables: &Tables) -> Result<Vec<BoundTensor>, String> {
    match bound_tensors(slots, &tables.list) {
        buffers if buffers.len() <= MOST_TENSORS => Ok(buffers),
        _ => Err(format!("msl binds at most {MOST_TENSORS} tensors")),
    }
}

/// A kernel's parameter for each of its tensors, given the name of an operand's.
fn buffer_parameters(entry: &EntryPoint, name: impl Fn(usize) -> String) -> String {
    let parameter = |buffer: &BoundTensor| {
        format!(
            "    device {}{}* {} [[buffer({})]],\n",
            if buffer.is_writable { "" } else { "const " },
            buffer.dtype,
            name(buffer.operand),
            buffer.binding
        )
    };
    entry.buffers.iter().map(parameter).collect()
}

/// Turns fast maths off within each function, and so leaves the rest of someone else's file alone.
pub(super) fn exact_in_each_function(source: &str) -> String {
    let line = |line: &str| match line.split_once(" {") {
        Some((header, "")) if header.contains("static inline ") => {
            format!("{header} {{\n{EXACT_MATHS}")
        }
        Some((header, body)) if header.contains("static inline ") => {
            format!("{header} {{\n{EXACT_MATHS}   {body}\n")
        }
        _ => format!("{line}\n"),
    };
    insisting_on_pragmas(&String::from_iter(source.lines().map(line)))
}

/// A file with a contiguous kernel, unless an index rules that out, and a strided one. They are named for `stem`.
pub(super) fn standalone(linked: &Linked, stem: &str) -> Result<(String, Vec<EntryPoint>), String> {
    let tables = &linked.tables;
    let buffers = bind(&linked.slots, tables)?;
    // An updated tensor is one buffer, so its two slots share a name and the fields of the first.
    let mut slots = linked.slots.clone();
    for (slot, port) in slots.iter_mut().zip(linked.signature.ports()) {
        let name = identifier(&linked.signature.name(port));
        slot.name = format!("arg{}_{name}", slot.operand);
    }
    let operands = &slots[..linked.operands().len()];
    let call = ElementCall {
        function: linked.function_name(""),
        setup: linked.setup(""),
        slots: &slots,
        tables: tables.argument(&function::Msl),
        convert,
    };
    let contiguous = (!linked.op.signature.has_axis_index()).then_some(("contiguous", 0));
    let entry_points =
        contiguous
            .into_iter()
            .chain([("strided", AXES)])
            .map(|(traversal, axes)| EntryPoint {
                name: entry_name(stem, traversal),
                is_strided: axes > 0,
                group_size: GROUP_SIZE,
                elements_per_thread: None,
                argument_binding: Some(0),
                arguments: cpp::arguments(operands, tables, axes, Meaning::First, &[]),
                buffers: buffers.clone(),
            });
    let entry_points: Vec<_> = entry_points.collect();
    let mut source = module(&linked.instances, tables);
    source.extend((entry_points.iter()).map(|entry| kernel(entry, operands, tables, &call)));
    Ok((source, entry_points))
}

/// Tensors hold their own types, so only narrow floats need converting.
fn convert(value: &str, from: DType, to: DType) -> String {
    match (from.is_narrow_float(), to.is_narrow_float()) {
        (true, _) => format!("primitive::from_{from}({value})"),
        (_, true) => format!("primitive::to_{to}({value})"),
        _ => value.into(),
    }
}

fn kernel(entry: &EntryPoint, operands: &[Slot], tables: &Tables, call: &ElementCall) -> String {
    let buffer = |operand: usize| operands[operand].name.clone();
    let buffers = buffer_parameters(entry, buffer);
    let offsets = match entry.is_strided {
        true => StridedLoop::over("0", "a.rank").locate("i", operands),
        false => String::new(),
    };
    let offset = |name: &str| match entry.is_strided {
        true => format!("{name}_at"),
        false => "i".into(),
    };
    let place = |name: &str| format!("{name}[a.{name}_first + {}]", offset(name));
    let setup = tables_variable(tables, buffer) + &call.prepare();
    let element = call.print(8, place, offset);
    let name = &entry.name;
    let declaration = cpp::declaration(name, &entry.arguments, operands, tables);
    format!(
        "{declaration}
kernel void {name}(
    constant {name}_arguments& a [[buffer(0)]],
{buffers}    u32 first [[thread_position_in_grid]],
    u32 threads [[threads_per_grid]]
) {{
{setup}    for (u64 i = first; i < a.count; i += threads) {{
{offsets}{element}    }}
}}
"
    )
}
