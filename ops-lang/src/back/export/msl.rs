//! The Metal Shading Language, which is C++ 14 with address spaces.

use super::layout::{Buffer, EntryPoint, Field, Holds, Layout};
use crate::back::cuda::Traversal;
use crate::back::dialect::{self, Dialect, Typed, parameters};
use crate::back::{identifier, print};
use crate::ir::Role;
use crate::middle::link::Instance;
use crate::{DType, Number};

pub(super) const PRELUDE: &str = include_str!("prelude.metal");
pub(super) const INCLUDE: &str = "#include <metal_stdlib>\n";

/// Safe mode still fuses a product with a sum, so that is turned off after it.
const EXACT_MATHS: &str = "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n";

/// Metal has 31 places for buffers, and the arguments take the first.
const MOST_TENSORS: usize = 30;

pub(super) struct Msl;

impl Dialect for Msl {
    fn header(&self, name: &str, inputs: &[Typed], outputs: &[Typed]) -> String {
        format!(
            "static inline void {name}({})",
            parameters(inputs, outputs, "thread ")
        )
    }

    fn table(&self, name: &str, dtype: DType, items: &[String]) -> String {
        format!("constant {dtype} {name}[] = {{{}}};", items.join(", "))
    }

    fn literal(&self, number: Number) -> String {
        dialect::literal(number)
    }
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

/// A file of kernels, which take CUDA's struct with positions in place of addresses.
pub(super) fn file(
    instances: &[Instance],
    layout: &Layout,
    kernels: [(String, Traversal); 2],
) -> Result<(String, Vec<EntryPoint>), String> {
    let tensors = layout
        .operands
        .iter()
        .enumerate()
        .filter(|(_, operand)| !matches!(operand.role, Some(Role::Param | Role::Index)));
    let buffers: Vec<_> = tensors
        .zip(1..)
        .map(|((operand, tensor), binding)| Buffer {
            operand,
            binding,
            is_writable: tensor.role != Some(Role::Input),
        })
        .collect();
    if buffers.len() > MOST_TENSORS {
        return Err(format!("msl binds at most {MOST_TENSORS} tensors"));
    }
    let entry_points = kernels.map(|(name, traversal)| {
        let mut entry = layout.words(name, traversal, Holds::First);
        (entry.argument_binding, entry.buffers) = (Some(0), buffers.clone());
        // An updated tensor is one buffer, so it needs only the first of its two descriptions.
        let mut seen = Vec::new();
        entry.fields.retain(|field| {
            seen.push((field.holds, field.operand));
            !seen[..seen.len() - 1].contains(&seen[seen.len() - 1])
        });
        entry.argument_bytes = entry
            .fields
            .last()
            .map_or(0, |last| last.offset + 8 * last.length);
        entry
    });
    let mut source = format!(
        "{INCLUDE}{EXACT_MATHS}\n{PRELUDE}{}",
        print::functions(&Msl, "", instances)
    );
    for entry in &entry_points {
        source += &Printer {
            instances,
            layout,
            entry,
        }
        .kernel();
    }
    Ok((source, entry_points.into()))
}

struct Printer<'p> {
    instances: &'p [Instance<'p>],
    layout: &'p Layout,
    entry: &'p EntryPoint,
}

impl Printer<'_> {
    /// An operand's name, which its number keeps apart from any other and from reserved words.
    fn name(&self, operand: usize) -> String {
        format!(
            "arg{operand}_{}",
            identifier(&self.layout.operands[operand].name)
        )
    }

    fn member(&self, field: &Field) -> String {
        let (name, length) = (
            field
                .operand
                .map(|operand| self.name(operand))
                .unwrap_or_default(),
            field.length,
        );
        match field.holds {
            Holds::Count => "    u64 count;\n".into(),
            Holds::Rank => {
                "    u64 rank;  // Axes are innermost first, and strides count elements.\n".into()
            }
            Holds::Sizes => format!("    u64 sizes[{length}];\n"),
            Holds::Strides => format!("    i64 {name}_strides[{length}];\n"),
            Holds::Value => format!("    alignas(8) {} {name};\n", field.dtype),
            _ => format!("    u64 {name}_first;\n"),
        }
    }

    fn kernel(&self) -> String {
        let EntryPoint {
            name,
            argument_bytes,
            fields,
            buffers,
            ..
        } = self.entry;
        let members: String = fields.iter().map(|field| self.member(field)).collect();
        let binding = |buffer: &Buffer| {
            let (dtype, name) = (
                self.layout.operands[buffer.operand].dtype,
                self.name(buffer.operand),
            );
            let access = if buffer.is_writable { "" } else { "const " };
            format!(
                "    device {access}{dtype}* {name} [[buffer({})]],\n",
                buffer.binding
            )
        };
        let (buffers, positions, element) = (
            buffers.iter().map(binding).collect::<String>(),
            self.positions(),
            self.element(),
        );
        format!(
            "
struct {name}_arguments {{
{members}}};
static_assert(sizeof({name}_arguments) == {argument_bytes}, \"the manifest has another layout\");

kernel void {name}(
    constant {name}_arguments& a [[buffer(0)]],
{buffers}    u32 first [[thread_position_in_grid]],
    u32 threads [[threads_per_grid]]
) {{
    for (u64 i = first; i < a.count; i += threads) {{
{positions}{element}    }}
}}
"
        )
    }

    /// Finds element `i` of each operand that isn't a scalar.
    fn positions(&self) -> String {
        let names = self
            .entry
            .fields
            .iter()
            .filter(|field| field.holds == Holds::First);
        let names: Vec<_> = names
            .filter_map(|field| Some(self.name(field.operand?)))
            .collect();
        let each =
            |line: fn(&str) -> String| names.iter().map(|name| line(name)).collect::<String>();
        if !self.entry.is_strided {
            return each(|name| format!("        const u64 {name}_at = a.{name}_first + i;\n"));
        }
        let starts = each(|name| format!("        u64 {name}_at = a.{name}_first;\n"));
        let moves = each(|name| {
            format!("            {name}_at += position * (u64)a.{name}_strides[axis];\n")
        });
        format!(
            "{starts}        u64 rest = i;
        for (u64 axis = 0; axis < a.rank; ++axis) {{
            const u64 position = rest % a.sizes[axis];
            rest /= a.sizes[axis];
{moves}        }}
"
        )
    }

    fn element(&self) -> String {
        let (operands, last) = (&self.layout.operands, self.instances.len() - 1);
        let read = |operand: usize| {
            let name = self.name(operand);
            Some(match operands[operand].role? {
                Role::Param => format!("a.{name}"),
                Role::Index => format!("{name}_at"),
                _ if operands[operand].dtype.is_half() => format!(
                    "primitive::from_{}({name}[{name}_at])",
                    operands[operand].dtype
                ),
                _ => format!("{name}[{name}_at]"),
            })
        };
        let mut args: Vec<_> = (0..operands.len()).filter_map(read).collect();
        let (mut lines, mut stores) = (Vec::new(), Vec::new());
        for (position, &operand) in self.layout.outputs.iter().enumerate() {
            let (name, dtype, result) = (
                self.name(operand),
                operands[operand].dtype,
                format!("result{position}"),
            );
            lines.push(format!("{} {result};", dtype.compute()));
            let stored = if dtype.is_half() {
                format!("primitive::to_{dtype}({result})")
            } else {
                result.clone()
            };
            stores.push(format!("{name}[{name}_at] = {stored};"));
            args.push(result);
        }
        lines.push(format!(
            "{}({});",
            print::function_name("", self.instances, last),
            args.join(", ")
        ));
        lines
            .iter()
            .chain(&stores)
            .map(|line| format!("        {line}\n"))
            .collect()
    }
}
