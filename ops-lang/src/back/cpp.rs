//! What the kernels of CUDA and Metal share as C++: the struct `a`, the strided loop, and the call of the op.

use super::arguments::{Member, Packing};
use super::dialect::literal;
use super::linked::Setup;
use super::spec::Slot;
use super::tables::{self, Table, Tables};
use super::{ArgumentField, Arguments, Meaning, OperandKind};
use crate::DType;

/// The arguments of a kernel with room for so many `axes`, where a tensor is found by its `place`.
pub(super) fn arguments(
    slots: &[Slot],
    tables: &Tables,
    axes: usize,
    place: Meaning,
    more: &[Member],
) -> Arguments {
    let mut members = vec![
        (Meaning::Count, None, 1),
        (Meaning::Rank, None, axes.min(1)),
        (Meaning::Sizes, None, axes),
    ];
    members.extend(more);
    for slot in slots {
        let meaning = match slot.kind {
            Some(OperandKind::Tensor(_)) => place,
            Some(OperandKind::Scalar) => Meaning::Value,
            Some(OperandKind::Index) => Meaning::First,
            Some(OperandKind::OfTable(..)) | None => continue,
        };
        members.push((meaning, Some(slot), 1));
        if slot.has_offset() {
            members.push((Meaning::Strides, Some(slot), axes));
        }
    }
    Packing::Words.lay_out(members, &tables.list, place)
}

/// The struct `{kernel}_arguments`.
pub(super) fn declaration(
    kernel: &str,
    arguments: &Arguments,
    slots: &[Slot],
    tables: &Tables,
) -> String {
    let member = |field: &ArgumentField| {
        let ArgumentField { name, dtype, .. } = field;
        let of_table = field.table.map(|handle| tables.list[handle].dtype);
        match (
            field.meaning,
            field.operand.and_then(|at| slots[at].stored()).or(of_table),
        ) {
            (Meaning::Address, Some(stored)) => format!("    {stored}* {name};\n"),
            (Meaning::Value, _) => format!("    alignas(8) {dtype} {name};\n"),
            (Meaning::Rank, _) => format!(
                "    {dtype} {name};  // Axes are innermost first, and strides count elements.\n"
            ),
            _ if field.meaning.is_per_axis() => format!("    {dtype} {name}[{}];\n", field.length),
            _ => format!("    {dtype} {name};\n"),
        }
    };
    let members: String = arguments.fields.iter().map(member).collect();
    format!(
        "
struct {kernel}_arguments {{
{members}}};
static_assert(sizeof({kernel}_arguments) == {}, \"the launcher packs another layout\");
",
        arguments.bytes
    )
}

/// The value of an input that is the same for every element.
pub(super) fn scalar(slot: &Slot) -> String {
    match slot.kind {
        Some(OperandKind::OfTable(handle, leaf)) => tables::fixed_leaf(handle, leaf, slot.compute)
            .map_or_else(|| format!("a.{}_items", tables::name(handle)), literal),
        _ => format!("a.{}", slot.name),
    }
}

/// Converts an expression from one dtype to another.
pub(super) type Convert = fn(&str, DType, DType) -> String;

/// The struct `Tables`, whose items are in the address `space`, and the functions that read those.
pub(super) fn look_ups(tables: &Tables, qualifiers: &str, space: &str, convert: Convert) -> String {
    if !tables.are_read() {
        return String::new();
    }
    let mut text = String::from("\nstruct Tables {\n");
    for (handle, Table { dtype, .. }) in tables.list.iter().enumerate() {
        let name = tables::name(handle);
        text += &format!("    {space}const {dtype}* {name};\n    u64 {name}_items;\n");
    }
    text += "};\n";
    for &dtype in &tables.item_types {
        text += &format!(
            "\n{qualifiers} {dtype} look_up_{dtype}(Tables tables, {dtype} missing, u32 handle, u64 index) {{\n"
        );
        for (handle, table) in tables.holding(dtype) {
            let name = tables::name(handle);
            let item = convert(&format!("tables.{name}[index]"), table.dtype, dtype);
            text += &format!(
                "    if (handle == {handle} && index < tables.{name}_items) return {item};\n"
            );
        }
        text += "    return missing;\n}\n";
    }
    text
}

/// Declares a kernel's `tables`, given the pointer to the first item of each, from its name.
pub(super) fn tables_variable(
    tables: &Tables,
    first_item: impl Fn(&str, &Table) -> String,
) -> String {
    if !tables.are_read() {
        return String::new();
    }
    let members = tables.list.iter().enumerate().map(|(handle, table)| {
        let name = tables::name(handle);
        format!("{}, a.{name}_items", first_item(&name, table))
    });
    format!(
        "    const Tables tables = {{{}}};\n",
        Vec::from_iter(members).join(", ")
    )
}

/// The types of a count and of an offset.
pub(super) fn index_types(wide: bool) -> (DType, DType) {
    match wide {
        true => (DType::U64, DType::I64),
        false => (DType::U32, DType::I32),
    }
}

/// The loop from an element's number to each operand's offset.
pub(super) struct StridedLoop<'s> {
    /// The first axis, and the one after the last.
    pub axes: [&'s str; 2],
    /// How many axes to unroll it for, if any.
    pub unrolled: Option<usize>,
    /// Whether it divides in 64 bits. Otherwise it multiplies in 32, as only CUDA can.
    pub wide: bool,
    /// Statements that may change the `position` along an `axis`.
    pub adjust: &'s str,
}

impl<'s> StridedLoop<'s> {
    /// A plain loop over these axes.
    pub fn over(start: &'s str, end: &'s str) -> Self {
        Self {
            axes: [start, end],
            unrolled: None,
            wide: true,
            adjust: "",
        }
    }

    /// Declares `{name}_at` for each of the slots that has an offset.
    pub fn locate(&self, element: &str, slots: &[Slot]) -> String {
        let [start, end] = self.axes;
        let (count, offset) = index_types(self.wide);
        let header = match self.unrolled {
            Some(most) => format!(
                "#pragma unroll
        for (int axis = {start}; axis < {most}; ++axis) {{
            if (axis == {end}) break;"
            ),
            None => format!("for (u64 axis = {start}; axis < {end}; ++axis) {{"),
        };
        let quotient = match self.wide {
            true => "rest / size",
            false => "(__umulhi(rest, (u32)a.multipliers[axis]) + rest) >> (u32)a.shifts[axis]",
        };
        let mut starts = String::new();
        let mut moves = self.adjust.to_string();
        for Slot { name, .. } in slots.iter().filter(|slot| slot.has_offset()) {
            starts += &format!("        {offset} {name}_at = 0;\n");
            moves +=
                &format!("            {name}_at += position * ({offset})a.{name}_strides[axis];\n");
        }
        format!(
            "{starts}        {count} rest = {element};
        {header}
            const {count} size = ({count})a.sizes[axis], quotient = {quotient};
            {offset} position = ({offset})(rest - quotient * size);
            rest = quotient;
{moves}        }}
"
        )
    }
}

/// A kernel's call of the op's function.
pub(super) struct ElementCall<'c> {
    pub function: String,
    pub setup: Option<Setup>,
    pub slots: &'c [Slot],
    /// What the arguments of each call start with.
    pub tables: &'c str,
    pub convert: Convert,
}

impl ElementCall<'_> {
    /// What must come before the kernel's loops.
    pub fn prepare(&self) -> String {
        let Some(Setup { function, prepared }) = &self.setup else {
            return String::new();
        };
        let params = self.slots.iter().filter(|slot| slot.is_param);
        let mut args: Vec<_> = params.map(scalar).collect();
        let mut variables = String::new();
        for (name, dtype) in prepared {
            variables += &format!("    {dtype} {name};\n");
            args.push(name.clone());
        }
        format!(
            "{variables}    {function}({}{});\n",
            self.tables,
            args.join(", ")
        )
    }

    /// Computes one element, given an operand's element and its offset as expressions, from its name.
    pub fn print(
        &self,
        indent: usize,
        place: impl Fn(&str) -> String,
        offset: impl Fn(&str) -> String,
    ) -> String {
        let mut lines = Vec::new();
        let prepared = self.setup.iter().flat_map(|setup| &setup.prepared);
        let mut args: Vec<_> = prepared.map(|(name, _)| name.clone()).collect();
        let mut stores = Vec::new();
        for slot in self.slots {
            if slot.is_param && self.setup.is_some() {
                continue;
            }
            let Slot { name, compute, .. } = slot;
            args.push(match slot.kind {
                _ if slot.is_output => {
                    let result = format!("result{}", lines.len());
                    lines.push(format!("{compute} {result};"));
                    if let Some(stored) = slot.stored() {
                        let converted = (self.convert)(&result, *compute, stored);
                        stores.push(format!("{} = {converted};", place(name)));
                    }
                    result
                }
                Some(OperandKind::Tensor(stored)) => (self.convert)(&place(name), stored, *compute),
                Some(OperandKind::Index) => format!("a.{name}_first + {}", offset(name)),
                _ => scalar(slot),
            });
        }
        lines.push(format!(
            "{}({}{});",
            self.function,
            self.tables,
            args.join(", ")
        ));
        let indented = |line: &String| format!("{:indent$}{line}\n", "");
        lines.iter().chain(&stores).map(indented).collect()
    }
}
