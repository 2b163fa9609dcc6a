//! The layout of a shader's uniform buffer, which is binding 0.

use super::type_name;
use crate::DType;
use crate::back::cuda::Slot;

/// The length of each array of sizes or strides.
pub const AXES: usize = 16;

/// What a field holds. Axes are innermost first, and those beyond the rank aren't read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The number of elements, which is at most 2^31.
    Count,
    /// Zero, where the compiler can't see it.
    Zero,
    /// The number of axes. At 0, every tensor is one run of elements.
    Rank,
    /// The size of each axis.
    Sizes,
    /// A scalar, in the type that it is computed in, extended to 32 bits.
    Scalar(Slot),
    /// The place of a tensor's first element in its buffer, in elements.
    Offset(Slot),
    /// The index of the first element.
    FirstIndex(Slot),
    /// A tensor's or the index's signed step along each axis, in elements.
    Strides(Slot),
    /// In a flexible shader, the elements that an invocation takes. Unless the outputs are each one
    /// run of elements, that is 1.
    Run,
    /// In a flexible shader, the binding that holds an operand, or 0 for a scalar or a skipped output.
    Binding(Slot),
    /// In a flexible shader, the [format](super::format_of) of a tensor of floats.
    Format(Slot),
}

/// A member of the struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name in the source.
    pub name: String,
    /// In bytes.
    pub offset: usize,
    /// The type of its items, which has 32 or 64 bits.
    pub dtype: DType,
    /// The number of items, which have no gaps: 1 or [`AXES`].
    pub length: usize,
    /// What it holds.
    pub meaning: Meaning,
}

/// The struct.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// Its members, in order.
    pub fields: Vec<Field>,
}

impl Arguments {
    /// Its size.
    pub fn bytes(&self) -> usize {
        self.end().next_multiple_of(16)
    }

    fn end(&self) -> usize {
        let end = |last: &Field| last.offset + last.length * last.dtype.size();
        self.fields.last().map_or(0, end)
    }

    pub(super) fn push(&mut self, name: String, dtype: DType, meaning: Meaning) {
        let (length, alignment) = match meaning {
            Meaning::Sizes | Meaning::Strides(_) => (AXES, 16),
            _ => (1, dtype.size()),
        };
        self.fields.push(Field {
            name,
            offset: self.end().next_multiple_of(alignment),
            dtype,
            length,
            meaning,
        });
    }

    pub(super) fn declaration(&self) -> String {
        let member = |field: &Field| {
            let (name, ty) = (&field.name, type_name(field.dtype));
            match field.length {
                1 => format!("    {name}: {ty},\n"),
                // The items of an array in a uniform are 16 bytes apart.
                length => format!("    {name}: array<vec4<{ty}>, {}>,\n", length / 4),
            }
        };
        let members: String = self.fields.iter().map(member).collect();
        format!(
            "\nstruct Arguments {{\n{members}}}\n\n@group(0) @binding(0) var<uniform> args: Arguments;\n"
        )
    }
}

/// The type of the field that holds a scalar.
pub(super) fn scalar_field(dtype: DType) -> DType {
    match dtype {
        DType::I8 | DType::I16 => DType::I32,
        DType::U8 | DType::U16 | DType::Bool => DType::U32,
        other => other,
    }
}
