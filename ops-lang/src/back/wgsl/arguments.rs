//! A shader's uniform buffer, which is binding 0, and the strided loop that reads it.

use super::access::Bound;
use super::type_name;
use crate::back::arguments::Packing;
use crate::back::spec::Slot;
use crate::back::{AXES, ArgumentField, Arguments, Meaning, OperandKind, Table};

/// A slot, with the buffers that it may be in.
pub(super) struct BoundSlot<'b> {
    pub slot: &'b Slot,
    pub places: Vec<&'b Bound>,
}

impl BoundSlot<'_> {
    pub fn is_index(&self) -> bool {
        self.slot.kind == Some(OperandKind::Index)
    }

    pub fn has_offset(&self) -> bool {
        self.is_index() || !self.places.is_empty()
    }
}

/// The arguments of a shader: these `fields`, and then those of its operands, its axes and its tables.
pub(super) fn arguments(fields: &[Meaning], slots: &[BoundSlot], tables: &[Table]) -> Arguments {
    use Meaning::*;
    let mut members: Vec<_> = fields.iter().map(|&field| (field, None, 1)).collect();
    let is_own = |bound: &&BoundSlot| !matches!(bound.slot.kind, Some(OperandKind::OfTable(..)));
    for bound in slots.iter().filter(is_own) {
        let place = bound.places.first();
        let is_flexible = place.is_some_and(|place| place.is_flexible);
        let may_be_scalar = !bound.slot.is_output && (is_flexible || !bound.has_offset());
        for (meaning, is_needed) in [
            (Value, may_be_scalar),
            (First, bound.has_offset()),
            (Binding, is_flexible),
            (Format, place.is_some_and(|place| place.has_formats())),
        ] {
            members.extend(is_needed.then_some((meaning, Some(bound.slot), 1)));
        }
    }
    members.push((Sizes, None, AXES));
    let strided = slots.iter().filter(|bound| bound.has_offset());
    members.extend(strided.map(|bound| (Strides, Some(bound.slot), AXES)));
    Packing::Uniform.lay_out(members, tables, First)
}

/// The struct, and the variable `args`.
pub(super) fn declaration(arguments: &Arguments) -> String {
    let member = |field: &ArgumentField| {
        let name = &field.name;
        let ty = type_name(field.dtype);
        match field.meaning.is_per_axis() {
            // The items of an array in a uniform are 16 bytes apart.
            true => format!(
                "    {name}: array<vec4<{ty}>, {}>,\n",
                field.length.div_ceil(4)
            ),
            false => format!("    {name}: {ty},\n"),
        }
    };
    let members: String = arguments.fields.iter().map(member).collect();
    format!(
        "\nstruct Arguments {{\n{members}}}\n\n@group(0) @binding(0) var<uniform> args: Arguments;\n"
    )
}

/// Declares variables, each given with its slot and its base, to which it adds the slot's offset of an `element` among the
/// axes from `start` up to `end`.
pub(super) fn locate<'s>(
    element: &str,
    [start, end]: [&str; 2],
    variables: impl Iterator<Item = (&'s Slot, String, String)>,
) -> String {
    let mut starts = String::new();
    let mut moves = String::new();
    for (Slot { name, .. }, variable, base) in variables {
        starts += &format!("        var {variable} = {base};\n");
        moves += &format!(
            "            {variable} += position * u32(args.{name}_strides[axis / 4u][axis % 4u]);\n"
        );
    }
    format!(
        "{starts}        var rest = {element};
        for (var axis = {start}; axis < {end}; axis++) {{
            let size = args.sizes[axis / 4u][axis % 4u];
            let quotient = rest / size;
            let position = rest - quotient * size;
            rest = quotient;
{moves}        }}
"
    )
}
