//! The layout of a kernel's one argument: a struct of 64-bit words.
//!
//! Exported kernels store the layouts of the contiguous and the wide strided traversal, so those
//! two can't change.

use super::Traversal;
use crate::DType;
use crate::back::{OperandKind, Spec};

/// One of a [`Spec`]'s operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A position in its inputs.
    Input(usize),
    /// A position in its outputs.
    Output(usize),
}

/// What a field holds. Axes are innermost first, and those beyond the rank aren't read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The product of the sizes.
    Count,
    /// The number of axes.
    Rank,
    /// The size of each axis.
    Sizes,
    /// For each size, the `m` for which `n / size` is `(n * m / 2^32 + n) >> s`.
    Multipliers,
    /// For each size, that `s`.
    Shifts,
    /// The elements along each axis whose size is given in vectors or tiles.
    Extents,
    /// The address of a tensor's first element.
    Address(Slot, DType),
    /// A scalar's bits, in the low end of the word, in the type that it is computed in.
    Scalar(Slot),
    /// The index of the first element.
    FirstIndex(Slot),
    /// A tensor's or the index's signed step along each axis, in elements.
    Strides(Slot),
}

/// A member of the struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name in the source.
    pub name: String,
    /// In bytes.
    pub offset: usize,
    /// Its length, in 64-bit words.
    pub words: usize,
    /// What it holds.
    pub meaning: Meaning,
}

/// The members of a kernel's argument, in order. There is no padding.
pub fn argument_fields(spec: &Spec, traversal: Traversal) -> Vec<Field> {
    let (mut fields, mut offset) = (Vec::new(), 0);
    let mut push = |name: &str, words: usize, meaning| {
        if words > 0 {
            fields.push(Field {
                name: name.into(),
                offset,
                words,
                meaning,
            });
            offset += 8 * words;
        }
    };
    let (axes, wide) = traversal.indices();
    push("count", 1, Meaning::Count);
    push("rank", axes.min(1), Meaning::Rank);
    push("sizes", axes, Meaning::Sizes);
    if !wide {
        push("multipliers", axes, Meaning::Multipliers);
        push("shifts", axes, Meaning::Shifts);
    }
    push("extents", traversal.cut_axes(), Meaning::Extents);
    let stored = (0..spec.outputs.len()).filter(|&position| spec.outputs[position].is_some());
    let slots = (0..spec.inputs.len()).map(Slot::Input);
    for (slot, (name, operand)) in slots.chain(stored.map(Slot::Output)).zip(spec.operands()) {
        let meaning = match operand {
            OperandKind::Tensor(dtype) => Meaning::Address(slot, dtype),
            OperandKind::Scalar => Meaning::Scalar(slot),
            OperandKind::Index => Meaning::FirstIndex(slot),
        };
        push(&name, 1, meaning);
        if operand != OperandKind::Scalar {
            push(&format!("{name}_strides"), axes, Meaning::Strides(slot));
        }
    }
    fields
}

/// The size of a kernel's argument, in words.
pub fn argument_words(spec: &Spec, traversal: Traversal) -> usize {
    let fields = argument_fields(spec, traversal);
    fields.iter().map(|field| field.words).sum()
}

/// The struct, in C++.
pub(super) fn declaration(name: &str, spec: &Spec, traversal: Traversal) -> String {
    let member = |Field {
                      name,
                      words,
                      meaning,
                      ..
                  }| match meaning {
        Meaning::Count => format!("    u64 {name};\n"),
        Meaning::Rank => {
            format!("    u64 {name};  // Axes are innermost first, and strides count elements.\n")
        }
        Meaning::Sizes | Meaning::Multipliers | Meaning::Shifts | Meaning::Extents => {
            format!("    u64 {name}[{words}];\n")
        }
        Meaning::Address(_, dtype) => format!("    {dtype}* {name};\n"),
        Meaning::Scalar(_) => format!("    u64 {name};  // A scalar's bits.\n"),
        Meaning::FirstIndex(_) => format!("    u64 {name};  // The first element's index.\n"),
        Meaning::Strides(_) => format!("    i64 {name}[{words}];\n"),
    };
    let members: String = argument_fields(spec, traversal)
        .into_iter()
        .map(member)
        .collect();
    let words = argument_words(spec, traversal);
    format!(
        "struct {name} {{
{members}}};
static_assert(sizeof({name}) == 8 * {words}, \"the launcher packs another layout\");
"
    )
}
