//! What a worker does for each group of rows, with every choice made that doesn't depend on the group.

use super::scratch::{Place, Scratch};
use super::tiling::Tiling;
use crate::cpu::isa::Isa;
use opsmith_lang::ir::Reduction;
use opsmith_lang::{DType, Number};

/// All that a stage's bytecode depends on.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Setting {
    pub isa: Isa,
    pub tiling: Tiling,
    /// For each input.
    pub inputs: Vec<Varies>,
    /// Whether an output is an input too.
    pub is_in_place: bool,
    /// The most sums that a column's stack is given.
    pub column_pieces: usize,
}

/// How a value differs within one call, which may be less than its program allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Varies {
    Never,
    ByRow,
    ByPosition,
    ByElement,
}

pub(super) struct Bytecode {
    pub setting: Setting,
    pub scratch: Scratch,
    /// Once for each worker, on a piece of the largest size.
    pub setup: Vec<Instruction>,
    pub passes: Vec<Pass>,
    /// Once for each group, after its passes.
    pub finish: Vec<Instruction>,
    /// Each output that is summed over the rows, by its operand.
    pub columns: Vec<(usize, Total)>,
}

#[derive(Default)]
pub(super) struct Pass {
    /// Once for each group, whatever the guard.
    pub before: Vec<Instruction>,
    pub guard: Option<Place>,
    /// Once for each group, on its first piece.
    pub prologue: Vec<Instruction>,
    /// For each piece.
    pub body: Vec<Instruction>,
    pub totals: Vec<Total>,
}

/// A [stack](super::partials::Stack) of partial results, whose bottom line ends up with the whole.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub reduction: Reduction,
    pub dtype: DType,
    pub bottom: Place,
    /// The bytes from one line to the next.
    pub pitch: usize,
}

/// An `operand` is a position among the job's. A `dtype` is that of the places.
#[repr(u8)] // A plain tag is quicker to branch on than a niche.
pub(super) enum Instruction {
    /// Fills a vector.
    Literal {
        number: Number,
        to: Place,
        dtype: DType,
    },
    /// Likewise, from an input.
    Scalar {
        operand: usize,
        to: Place,
        dtype: DType,
    },
    /// Copies an input at each row of the group.
    ReadRows {
        operand: usize,
        to: Place,
        dtype: DType,
    },
    /// Copies an input at each position of the piece.
    ReadPositions {
        operand: usize,
        to: Place,
        dtype: DType,
    },
    Fetch(Fetch),
    /// Points a place at the piece of an output if a loop can write it there, and otherwise at the `buffer`.
    Locate {
        operand: usize,
        place: Place,
        buffer: Place,
        dtype: DType,
    },
    /// Points a place at the piece's part of a `buffer` that holds the group.
    Seek {
        place: Place,
        buffer: Place,
        dtype: DType,
    },
    /// Writes out a value for each of the piece's lines or columns, at each element.
    Broadcast {
        from: Place,
        to: Place,
        dtype: DType,
        is_per_line: bool,
    },
    /// Fills a vector with the first element.
    Splat {
        from: Place,
        to: Place,
        dtype: DType,
    },
    Apply(Call),
    /// The same, but each summed output's place gets only the sum of each `RADIX` neighbours. Where the summing loop
    /// gives up, the others write their terms to a buffer that each such output has, by its stream.
    ApplySumming {
        call: Call,
        buffers: Vec<(usize, Place)>,
    },
    /// Points `out` at the side that every row of the group takes, or else at the call's result.
    Select {
        call: Call,
        out: Place,
    },
    /// Each term may be the sum of so many `neighbours` already.
    Reduce {
        terms: Place,
        neighbours: usize,
        total: Total,
    },
    /// The same across memory, reading an input where it lies even if its lines have gaps between them.
    ReduceInput {
        operand: usize,
        buffer: Place,
        total: Total,
    },
    SumColumns {
        terms: Place,
        total: Total,
    },
    /// Copies the piece to an output, unless it is there.
    Store {
        operand: usize,
        from: Place,
        dtype: DType,
    },
    StoreRows {
        operand: usize,
        from: Place,
        dtype: DType,
    },
}

/// Points a place at the piece of an input: where it lies if a loop can read it there, and otherwise at a copy.
#[derive(Clone, Copy)]
pub(super) struct Fetch {
    pub operand: usize,
    pub place: Place,
    pub buffer: Place,
    pub dtype: DType,
    /// Whether the buffer holds the group, and not just the piece.
    pub holds_group: bool,
    /// Whether an earlier pass has made the copy.
    pub is_copied: bool,
    /// Whether it needs a copy in any layout, because an output may go where it is while it is still needed.
    pub must_copy: bool,
}

/// One run of a routine's loops.
pub(super) struct Call {
    pub routine: usize,
    /// Those of its inputs, and then of its outputs.
    pub places: Vec<Place>,
    pub extent: Extent,
    /// A bool for each row. If none holds, the call is skipped.
    pub guard: Option<Place>,
    /// A bool for each of its elements, if it mustn't run where that is false.
    pub strict_guard: Option<Place>,
    /// At most two operands that memory fetches meanwhile: an input's piece of the next group, or an output's of this one.
    pub prefetched: Vec<usize>,
}

/// What a call runs over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Vector,
    /// Those of the group, and as many more as fill a vector.
    Rows,
    /// Those of the piece.
    Elements,
    /// The same, where each held input has one value for each line.
    Lines,
}
