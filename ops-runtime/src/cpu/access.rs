//! Chooses how a kernel's loop reaches an operand: in place, or through a buffer.

use super::copy::{Mover, Rectangle};
use super::isa::Supported;
use super::mover::mover;
use crate::call::plan::{Job, Source};
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::MAX_LANES;

/// Rows shorter than this would be mostly tail, so they are packed end to end into one run.
pub(super) const SHORT_ROW: usize = 2 * MAX_LANES;
/// A loop for each short row costs about as much as copying fewer operands than this.
const FEWEST_SPARED_COPIES: usize = 2;
/// Up to this cost an op gains little from a fast loop.
const CHEAP_OP: u64 = 16;
/// The most elements in a piece that is copied: enough to repay the calls, and few enough that the
/// copy is still in the first cache when it is read.
const COPIED_PIECE: usize = 1024;
/// The same where it comes from beyond the caches: a longer one leaves memory idle while it computes.
const UNCACHED_PIECE: usize = 256;
/// The same for a row that repeats. Its buffer is filled only once, so a longer one just saves calls.
const REPEATED_PIECE: usize = 2048;

#[derive(Clone, Copy)]
pub(super) enum Access {
    /// In place.
    Direct,
    /// In place, with streaming stores wherever a piece starts on a cache line.
    Bypassing,
    /// As one vector: a scalar, or room for an output that nobody wants.
    Constant,
    /// As one vector of the piece's first element.
    Broadcast(Mover),
    /// Through a buffer that is filled before the loop.
    CopyIn(Mover),
    /// Through a buffer that is copied out after the loop.
    CopyOut(Mover),
    /// Through a buffer of row-major positions. Its rectangle counts bytes from null.
    Index,
}

/// Whether a piece is several short rows, and not part of one row.
pub(super) fn packs_rows(job: &Job, rectangles: &[Rectangle]) -> bool {
    job.sizes[0] < SHORT_ROW && job.sizes.len() > 1 && !is_cheaper_in_place(job, rectangles)
}

/// Whether short rows can all be run where they lie, and packing them would copy several operands.
fn is_cheaper_in_place(job: &Job, rectangles: &[Rectangle]) -> bool {
    let columns = job.sizes[0];
    let mut copied = 0;
    for (operand, rectangle) in rectangles.iter().enumerate() {
        match job.operands[operand].source {
            Source::Scalar(_) | Source::Discard => {}
            Source::Memory(_, dtype)
                if (dtype, rectangle.steps[0]) == (job.compute_dtype(operand), 1) =>
            {
                copied += usize::from(![0, columns as isize].contains(&rectangle.steps[1]));
            }
            _ => return false,
        }
    }
    // Below a fast loop's lanes, a costly op loses more by waiting for its results.
    let shortest = if job.description.cost <= CHEAP_OP {
        MAX_LANES / 2
    } else {
        MAX_LANES
    };
    copied >= FEWEST_SPARED_COPIES && columns >= shortest && columns.is_multiple_of(GRANULE)
}

impl Access {
    /// For the job's operand that lies as `rectangle` does. The job `bypasses` if it overflows the caches.
    pub fn choose(
        isa: Supported,
        job: &Job,
        operand: usize,
        rectangle: &Rectangle,
        packs_rows: bool,
        bypasses: bool,
    ) -> Self {
        let dtype = job.compute_dtype(operand);
        let [across, down] = rectangle.steps;
        let stored = (rectangle.dtype, across);
        let staged = (dtype, 1);
        let is_run = stored == staged && (!packs_rows || down == job.sizes[0] as isize);
        let is_uniform = across == 0 && (!packs_rows || down == 0);
        let is_output = job.outputs().contains(&operand);
        match job.operands[operand].source {
            Source::Scalar(_) | Source::Discard => Self::Constant,
            Source::Index => Self::Index,
            _ if is_run && is_output && bypasses && is_only_written(job, operand) => {
                Self::Bypassing
            }
            _ if is_run => Self::Direct,
            _ if is_output => Self::CopyOut(mover(isa, staged, stored)),
            _ if is_uniform => Self::Broadcast(mover(isa, stored, staged)),
            _ => Self::CopyIn(mover(isa, stored, staged)),
        }
    }

    /// The most elements that it should take at a time.
    pub fn longest_piece(self, repeats_row: bool, bypasses: bool) -> usize {
        match self {
            Self::CopyIn(_) if repeats_row => REPEATED_PIECE,
            Self::CopyIn(_) if bypasses => UNCACHED_PIECE,
            Self::CopyIn(_) | Self::CopyOut(_) | Self::Index => COPIED_PIECE,
            _ => usize::MAX,
        }
    }

    /// The elements in its buffer, for pieces of this length.
    pub fn buffer_length(self, piece: usize) -> usize {
        match self {
            Self::Direct | Self::Bypassing => 0,
            Self::Constant | Self::Broadcast(_) => MAX_LANES,
            Self::CopyIn(_) | Self::CopyOut(_) | Self::Index => piece,
        }
    }

    /// Whether the loop moves along it.
    pub fn steps(self) -> bool {
        !matches!(self, Self::Constant | Self::Broadcast(_))
    }
}

/// Whether an output isn't read again, as one that is transposed or updated in place is.
fn is_only_written(job: &Job, output: usize) -> bool {
    let place = |operand: usize| match job.operands[operand].source {
        Source::Memory(address, _) => Some((address.0, job.operands[operand].offset)),
        _ => None,
    };
    let mut inputs = 0..job.outputs().start;
    job.operands[output].strides[0] == 1 && inputs.all(|input| place(input) != place(output))
}
