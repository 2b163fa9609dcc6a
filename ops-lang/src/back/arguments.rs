//! A kernel's block of arguments, as the printers declare it, the launchers fill it and the manifest describes it.
//!
//! Users have stored the layouts of exported kernels, so those can't change.

use super::OperandKind;
use super::spec::Slot;
use super::tables::{self, Table};
use crate::DType;

/// The most axes of a kernel's tensors.
pub const AXES: usize = 16;

/// What a field holds. Axes are innermost first, and those beyond the rank aren't read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Meaning {
    /// The product of the sizes, or in a kernel over rows the number of rows.
    Count,
    /// The number of axes. In WGSL, 0 says that every tensor is one run of elements.
    Rank,
    /// The size of each axis.
    Sizes,
    /// The address of a tensor's first element.
    Address,
    /// The position of a tensor's first element in its buffer, or the first element's index.
    First,
    /// A scalar, in the type that it is computed in.
    Value,
    /// A tensor's or the index's signed step along each axis, in elements.
    Strides,
    /// The number of a table's items.
    Items,
    /// Zero, where a shader's compiler can't see it.
    Zero,
    /// CUDA: for each size, the `m` for which `n / size` is `(n * m / 2^32 + n) >> s`.
    Multipliers,
    /// CUDA: for each size, that `s`.
    Shifts,
    /// CUDA: the elements along each axis whose size is given in vectors or tiles.
    Extents,
    /// A flexible shader: the neighbouring elements that an invocation takes.
    Run,
    /// A flexible shader: the binding that holds an operand, or 0 for a scalar or a skipped output.
    Binding,
    /// A flexible shader: how a tensor of floats is stored.
    Format,
    /// A flexible shader over rows: whether neighbouring invocations take neighbouring rows.
    IsAcross,
    /// A flexible shader over rows: the one pass that it does, counted from 1, or 0 for all. One past the last only
    /// stores the outputs for each row.
    OnlyPass,
    /// A flexible shader over rows: the first of the partial results that it reduces, or 0 if it visits the elements.
    Terms,
    /// A flexible shader over rows: the first of the partial results that it writes.
    Results,
    /// How many of the axes, from the first, are the row's.
    RowRank,
    /// The elements in a row.
    Length,
    /// The parts that each row is cut into, which a block or a workgroup each takes.
    Parts,
    /// Where a row has several parts, the pass that this launch makes.
    Pass,
    /// The lanes of a warp, or the invocations of a workgroup, that share a row.
    Lanes,
    /// CUDA: the warps of a block that share a row.
    Warps,
    /// CUDA: the elements of a row that one warp takes.
    Span,
    /// CUDA: the address of each part's result of each reduction.
    Partials,
}

impl Meaning {
    /// Its name in source and in the manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Rank => "rank",
            Self::Sizes => "sizes",
            Self::Address => "address",
            Self::First => "first",
            Self::Value => "value",
            Self::Strides => "strides",
            Self::Items => "items",
            Self::Zero => "zero",
            Self::Multipliers => "multipliers",
            Self::Shifts => "shifts",
            Self::Extents => "extents",
            Self::Run => "run",
            Self::Binding => "binding",
            Self::Format => "format",
            Self::IsAcross => "is_across",
            Self::OnlyPass => "only_pass",
            Self::Terms => "terms",
            Self::Results => "results",
            Self::RowRank => "row_rank",
            Self::Length => "length",
            Self::Pass => "pass",
            Self::Lanes => "lanes",
            Self::Warps => "warps",
            Self::Span => "span",
            Self::Partials => "partials",
            Self::Parts => "parts",
        }
    }

    /// Whether it is an array, with an item for each axis.
    pub(super) fn is_per_axis(self) -> bool {
        use Meaning::*;
        matches!(self, Sizes | Strides | Multipliers | Shifts | Extents)
    }
}

/// A field that is yet to be laid out: what it holds, of which operand, and how many items.
pub(super) type Member<'s> = (Meaning, Option<&'s Slot>, usize);

/// A target's rules for the types and the alignment of fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// CUDA and Metal: each item has a 64-bit word.
    Words,
    /// WGSL: nothing is narrower than 32 bits, and an array is of vectors of 16 bytes.
    Uniform,
}

impl Packing {
    /// The type that holds a scalar.
    pub fn scalar(self, dtype: DType) -> DType {
        match dtype {
            _ if self == Self::Words || dtype.size() >= 4 => dtype,
            _ if dtype.is_signed() => DType::I32,
            _ => DType::U32,
        }
    }

    fn dtype(self, meaning: Meaning, slot: Option<&Slot>) -> DType {
        match (self, meaning, slot) {
            (_, Meaning::Value, Some(slot)) => self.scalar(slot.compute),
            (_, Meaning::First, Some(slot)) if slot.kind == Some(OperandKind::Index) => DType::U64,
            (Self::Words, Meaning::Strides, _) => DType::I64,
            (Self::Words, ..) => DType::U64,
            (Self::Uniform, Meaning::Strides, _) => DType::I32,
            (Self::Uniform, ..) => DType::U32,
        }
    }

    /// Lays out the members in order, but for those with no items, and then the `tables`, each found by its `place`.
    pub fn lay_out<'s>(
        self,
        members: impl IntoIterator<Item = Member<'s>>,
        tables: &[Table],
        place: Meaning,
    ) -> Arguments {
        let widest = if self == Self::Words { 8 } else { 16 };
        let mut fields = Vec::new();
        let mut end = 0_usize;
        let members = members.into_iter().filter(|member| member.2 > 0);
        let of_table =
            |handle| [place, Meaning::Items].map(|meaning| ((meaning, None, 1), Some(handle)));
        let members = members
            .map(|member| (member, None))
            .chain((0..tables.len()).flat_map(of_table));
        for ((meaning, slot, length), table) in members {
            let dtype = self.dtype(meaning, slot);
            let alignment = match self {
                Self::Uniform if !meaning.is_per_axis() => dtype.size(),
                _ => widest,
            };
            let offset = end.next_multiple_of(alignment);
            end = (offset + length * dtype.size()).next_multiple_of(alignment);
            let owner = slot
                .map(|slot| slot.name.clone())
                .or(table.map(tables::name));
            fields.push(ArgumentField {
                name: match (owner, meaning) {
                    (None, _) => meaning.name().into(),
                    (Some(owner), Meaning::Address | Meaning::Value) => owner,
                    (Some(owner), _) => format!("{owner}_{}", meaning.name()),
                },
                meaning,
                operand: slot.map(|slot| slot.position),
                table,
                offset,
                dtype,
                length,
            });
        }
        let bytes = end.next_multiple_of(widest);
        Arguments { fields, bytes }
    }
}

/// A member of a block of arguments.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ArgumentField {
    /// Its name in the source.
    pub name: String,
    /// What it holds.
    pub meaning: Meaning,
    /// The operand that it is about, if any: a position among the kernel's inputs and then all of its outputs.
    pub operand: Option<usize>,
    /// The handle of the table that it is about, if any.
    pub table: Option<usize>,
    /// In bytes.
    pub offset: usize,
    /// The type of an item.
    pub dtype: DType,
    /// The number of items, which are adjacent.
    pub length: usize,
}

/// A block of arguments.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Arguments {
    /// Its members, in order.
    pub fields: Vec<ArgumentField>,
    /// Its size.
    pub bytes: usize,
}

impl Arguments {
    /// Each item of each field, in order. In CUDA, those are the block's words.
    pub fn items(&self) -> impl Iterator<Item = (&ArgumentField, usize)> {
        let fields = self.fields.iter();
        fields.flat_map(|field| (0..field.length).map(move |item| (field, item)))
    }

    /// The block, given the bits of each item.
    pub fn pack(&self, bits: impl Fn(&ArgumentField, usize) -> u64) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes];
        for (field, item) in self.items() {
            let size = field.dtype.size();
            bytes[field.offset + item * size..][..size]
                .copy_from_slice(&bits(field, item).to_le_bytes()[..size]);
        }
        bytes
    }
}
