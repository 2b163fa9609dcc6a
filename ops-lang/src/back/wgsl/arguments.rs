//! A shader's uniform buffer, which is binding 0, and the strided loop that reads it.

use super::access::Bound;
use super::type_name;
use crate::back::arguments::{Member, Packing};
use crate::back::spec::Slot;
use crate::back::{ArgumentField, Arguments, Meaning, OperandKind};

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

/// The arguments of a shader with room for so many `axes`.
pub(super) fn arguments(slots: &[BoundSlot], axes: usize, more: &[Member]) -> Arguments {
    use Meaning::*;
    let mut members = vec![(Count, None, 1), (Zero, None, 1), (Rank, None, 1)];
    members.extend(more);
    for bound in slots {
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
    members.push((Sizes, None, axes));
    let strided = slots.iter().filter(|bound| bound.has_offset());
    members.extend(strided.map(|bound| (Strides, Some(bound.slot), axes)));
    Packing::Uniform.lay_out(members)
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

/// Declares `{name}_at` for each of the slots that has an offset: `base`, plus that of an `element` among
/// the axes from `start` up to `end`.
pub(super) fn locate(
    element: &str,
    [start, end]: [&str; 2],
    base: &str,
    slots: &[BoundSlot],
) -> String {
    let mut starts = String::new();
    let mut moves = String::new();
    for bound in slots.iter().filter(|bound| bound.has_offset()) {
        let name = &bound.slot.name;
        starts += &format!("        var {name}_at = {base};\n");
        moves += &format!(
            "            {name}_at += position * u32(args.{name}_strides[axis / 4u][axis % 4u]);\n"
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
