//! The Metal Shading Language, which is C++ 14 with address spaces.

mod function;

use super::cpp::{self, ElementCall, StridedLoop};
use super::entry_point::entry_name;
use super::linked::Linked;
use super::spec::Slot;
use super::{AXES, EntryPoint, Meaning, identifier, print};
use crate::DType;

pub(super) const INCLUDE: &str = "#include <metal_stdlib>\n";

/// Safe mode still fuses a product with a sum, so that is turned off after it.
const EXACT_MATHS: &str = "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n";

/// Metal has 31 places for buffers, and the arguments take the first.
const MOST_TENSORS: usize = 30;

/// Only a suggestion: the kernels work with any.
const GROUP_SIZE: u32 = 256;

/// The prelude, the tables and the functions.
pub(super) fn functions(linked: &Linked) -> String {
    let functions = print::functions(&function::Msl, "", &linked.instances);
    format!("{}{functions}", include_str!("prelude.metal"))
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
    source.lines().map(line).collect()
}

/// A file with a contiguous and a strided kernel, which are named for `stem`.
pub(super) fn standalone(linked: &Linked, stem: &str) -> Result<(String, Vec<EntryPoint>), String> {
    let buffers = linked.bound_tensors();
    if buffers.len() > MOST_TENSORS {
        return Err(format!("msl binds at most {MOST_TENSORS} tensors"));
    }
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
        convert,
    };
    let entry_points = [("contiguous", 0), ("strided", AXES)].map(|(traversal, axes)| EntryPoint {
        name: entry_name(stem, traversal),
        is_strided: axes > 0,
        group_size: GROUP_SIZE,
        elements_per_thread: None,
        argument_binding: Some(0),
        arguments: cpp::arguments(operands, axes, Meaning::First, &[]),
        buffers: buffers.clone(),
    });
    let mut source = format!("{INCLUDE}{EXACT_MATHS}\n{}", functions(linked));
    source.extend((entry_points.iter()).map(|entry| kernel(entry, operands, &call)));
    Ok((source, entry_points.into()))
}

/// Tensors hold their own types, so only halves need converting.
fn convert(value: &str, from: DType, to: DType) -> String {
    match (from.is_half(), to.is_half()) {
        (true, _) => format!("primitive::from_{from}({value})"),
        (_, true) => format!("primitive::to_{to}({value})"),
        _ => value.into(),
    }
}

fn kernel(entry: &EntryPoint, operands: &[Slot], call: &ElementCall) -> String {
    let mut buffers = String::new();
    for buffer in &entry.buffers {
        let tensor = &operands[buffer.operand];
        buffers += &format!(
            "    device {}{}* {} [[buffer({})]],\n",
            if buffer.is_writable { "" } else { "const " },
            tensor.stored().expect("only tensors are bound"),
            tensor.name,
            buffer.binding
        );
    }
    let offsets = match entry.is_strided {
        true => StridedLoop::over("0", "a.rank").locate("i", operands),
        false => String::new(),
    };
    let offset = |name: &str| match entry.is_strided {
        true => format!("{name}_at"),
        false => "i".into(),
    };
    let place = |name: &str| format!("{name}[a.{name}_first + {}]", offset(name));
    let (setup, element) = (call.prepare(), call.print(8, place, offset));
    let name = &entry.name;
    let declaration = cpp::declaration(name, &entry.arguments, operands);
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
