//! Chooses the kind of kernel that suits a job's layout.

use crate::call::plan::{Job, Planned, Source};
use crate::layout::MAX_AXES;
use opsmith_lang::back::cuda::{MAX_TILED_BYTES, Traversal, VECTOR_BYTES};
use std::cell::Cell;

/// Most jobs have at most this many axes, and share a kernel with smaller arguments.
const FEW_AXES: usize = 4;
/// A smaller job takes no longer than its launch, and isn't worth compiling a special kernel for.
pub(super) const FEW_ELEMENTS: usize = 1024;
/// Along a shorter axis, too much of a vector or a tile would be empty.
const SHORTEST_CUT: usize = 16;
/// The least that a GPU fetches from memory.
const SECTOR_BYTES: usize = 32;

thread_local! {
    static FORCE_WIDE: Cell<bool> = const { Cell::new(false) };
}

/// Makes the calls in `body` use 64-bit indices, which only huge tensors otherwise get.
pub fn with_wide_indices<R>(body: impl FnOnce() -> R) -> R {
    let outer = FORCE_WIDE.replace(true);
    let result = body();
    FORCE_WIDE.set(outer);
    result
}

/// The traversal for `job`, whose axes it may reorder to suit.
pub(super) fn choose(job: &mut Job) -> Traversal {
    if job.sizes.len() == 1
        && operands(job).all(|operand| operand.is_scalar() || operand.strides[0] == 1)
    {
        return Traversal::Contiguous;
    }
    let (axes, wide) = indices(&job.sizes, &job.operands);
    if job.count() < FEW_ELEMENTS {
        Traversal::Strided { axes, wide }
    } else if has_rows(job) {
        Traversal::Rows { axes, wide }
    } else if let Some(axis) = transposed_axis(job) {
        job.swap_axes(1, axis);
        Traversal::Tiles { axes, wide }
    } else {
        Traversal::Strided { axes, wide }
    }
}

/// The room for axes that a kernel needs, and whether its indices must have 64 bits.
pub(super) fn indices(sizes: &[usize], operands: &[Planned]) -> (usize, bool) {
    // Rows with no elements are counted too.
    let count = sizes
        .iter()
        .fold(1_usize, |count, &size| count.saturating_mul(size.max(1)));
    let reaches = operands.iter().map(|operand| operand.span(sizes));
    let wide = FORCE_WIDE.get() || reaches.fold(count, usize::max) > i32::MAX as usize;
    let is_few = sizes.len() <= FEW_AXES;
    (if is_few { FEW_AXES } else { MAX_AXES }, wide)
}

/// All but the outputs that aren't stored.
fn operands(job: &Job) -> impl Iterator<Item = &Planned> {
    let is_stored = |operand: &&Planned| !matches!(operand.source, Source::Discard);
    job.operands.iter().filter(is_stored)
}

/// The size of an element and the strides, of each tensor.
fn tensors(operands: &[Planned]) -> impl Iterator<Item = (usize, &[isize; MAX_AXES])> {
    operands.iter().filter_map(|operand| match operand.source {
        Source::Memory(_, dtype) => Some((dtype.size(), &operand.strides)),
        _ => None,
    })
}

/// Whether every tensor is a run along the first axis, or repeats one element, which no output does.
fn has_rows(job: &Job) -> bool {
    let widest = tensors(&job.operands).map(|(size, _)| size).max();
    let fills_vectors = job.sizes[0].is_multiple_of(VECTOR_BYTES / widest.unwrap_or(1));
    (fills_vectors || job.sizes[0] >= SHORTEST_CUT)
        && tensors(&job.operands).all(|(_, strides)| matches!(strides[0], 0 | 1))
}

/// An axis along which some input lies closer together than along the first.
fn transposed_axis(job: &Job) -> Option<usize> {
    let inputs = || tensors(&job.operands[..job.outputs().start]);
    let bytes: usize = inputs().map(|(size, _)| size).sum();
    if job.sizes[0] < SHORTEST_CUT || bytes > MAX_TILED_BYTES {
        return None;
    }
    inputs().find_map(|(size, strides)| {
        let step = |axis: usize| strides[axis].unsigned_abs();
        (1..job.sizes.len())
            .filter(|&axis| job.sizes[axis] >= SHORTEST_CUT)
            .filter(|&axis| (1..step(0).min(SECTOR_BYTES / size)).contains(&step(axis)))
            .min_by_key(|&axis| step(axis))
    })
}
