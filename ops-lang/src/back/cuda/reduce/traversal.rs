//! The ways in which a kernel can go over rows, and how much of a row a thread then holds.

use crate::DType;
use crate::back::cuda::VECTOR_BYTES;
use crate::back::cuda::contiguous::BYTES_IN_FLIGHT;
use crate::back::rows::LinkedRows;
use crate::back::spec::Slot;
use crate::middle::dependence::Variation;
use crate::middle::rows::{Operation, Schedule};

/// The most warps that share a row. With so many, a thread can still have 128 registers.
pub const MOST_WARPS: usize = 16;

/// The most elements that a thread holds at once, unless they are few enough vectors.
const MOST_ELEMENTS: usize = 16;
/// So many vectors of halves spread the cost of a row's shuffles as thinly as those of f32 do.
const MOST_HALF_VECTORS: usize = 4;
/// The same, if it finds each on its own, and so many keep the memory busy.
const MOST_SCALARS: usize = 8;
/// What a thread may hold of its elements, which leaves half of its registers to work with.
const MOST_HELD_BYTES: usize = 256;
/// The most operations in all of the unrolled passes. More would take too long to compile.
const UNROLL_BUDGET: usize = 2048;

/// How a kernel goes over rows. The launch chooses how many threads share one, so no length is in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowTraversal {
    /// How a thread reads and writes.
    pub access: Access,
    /// How it gets along the row.
    pub course: Course,
    /// Whether every lane of a warp has the same row, which spares each shuffle a test.
    pub has_whole_warps: bool,
    /// The room for axes in its arguments.
    pub axes: usize,
    /// Whether the number of elements, or an offset, may be beyond an i32.
    pub wide: bool,
}

impl RowTraversal {
    pub(super) fn name(self) -> String {
        let access = match self.access {
            Access::Single => "single",
            Access::Scalars => "scalars",
            Access::Vectors { .. } => "vectors",
        };
        format!("{:?}_{access}", self.course).to_lowercase()
    }
}

/// How a thread reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// One element at a time, which is the quickest to compile.
    Single,
    /// Several elements, each on its own.
    Scalars,
    /// Several vectors. The first axis is whole vectors, and along it each tensor is an aligned run.
    Vectors {
        /// The inputs that repeat one element along it instead, as a set of bits. A test of the stride would make each
        /// load wait for the one before.
        repeated: u64,
    },
}

impl Access {
    /// Whether an operand moves in vectors, if it is a tensor with an element for each of the row's.
    pub(super) fn is_run(self, operand: &Slot) -> bool {
        let Self::Vectors { repeated } = self else {
            return false;
        };
        let later = repeated.checked_shr(operand.position as u32);
        operand.stored().is_some() && later.unwrap_or(0) & 1 == 0
    }
}

/// How a thread gets along the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Course {
    /// The row has one axis, and is in registers from the first pass to the last.
    Kept,
    /// The row has one axis. Each pass is a loop, which reads it again.
    Looped,
    /// Likewise, with any number of axes.
    Nested,
}

/// What one thread holds at once. Both numbers are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Its pieces of the row.
    pub pieces: usize,
    /// The neighbouring elements in each.
    pub width: usize,
}

impl Share {
    /// Its elements.
    pub fn elements(self) -> usize {
        self.pieces * self.width
    }

    pub(super) fn new(linked: &LinkedRows, schedule: &Schedule, access: Access) -> Self {
        let program = linked.program;
        // A repeated element counts for little beside a vector.
        let size = |operand: usize| match (&linked.slots[operand], access) {
            (slot, Access::Vectors { .. }) if !access.is_run(slot) => 0,
            (slot, _) => slot.stored().map_or(0, DType::size),
        };
        let read = program.steps.iter().map(|step| match step.operation {
            Operation::Input(input) if program.variation(step.outs[0]) == Variation::Element => {
                size(input)
            }
            _ => 0,
        });
        let stores = schedule.passes.iter().flat_map(|pass| &pass.stores);
        let written = stores.map(|output| size(program.inputs.len() + output));
        let widest = read.clone().chain(written).fold(1, usize::max);
        let read: usize = read.sum();

        let kept = (0..program.values.len()).filter(|&value| schedule.is_kept[value]);
        let kept: usize = kept.map(|value| program.dtype(value).size().max(4)).sum();
        let steps = schedule.passes.iter().flat_map(|pass| &pass.steps);
        let operations: usize = steps.map(|&step| linked.size(&program.steps[step])).sum();
        let (most, width) = match access {
            Access::Single => (1, 1),
            Access::Scalars if read * MOST_SCALARS >= BYTES_IN_FLIGHT => (MOST_SCALARS, 1),
            Access::Scalars => (MOST_ELEMENTS, 1),
            Access::Vectors { .. } if widest == 2 => {
                (MOST_HALF_VECTORS * VECTOR_BYTES / 2, VECTOR_BYTES / 2)
            }
            Access::Vectors { .. } => (MOST_ELEMENTS, VECTOR_BYTES / widest),
        };
        let held = (MOST_HELD_BYTES / (read + kept).max(1)).max(width);
        let unrolled = UNROLL_BUDGET / operations.max(1);
        let elements = 1 << held.min(unrolled).clamp(1, most).ilog2();
        let width = width.min(elements);
        Self {
            pieces: elements / width,
            width,
        }
    }
}
