//! Chooses how many threads share a row. No choice changes a result.

use super::traversal::FEW_ELEMENTS;
use crate::call::row_plan::RowJob;
use opsmith_lang::back::cuda::{BLOCK_THREADS, MOST_WARPS, Share};
use std::cell::Cell;

const WARP: usize = 32;
/// Twice what a multiprocessor can hold, since rounding a warp's span up can halve their number.
const FILLING_WARPS: usize = 128;
/// The tiles that a warp takes in about the time that a launch does. With no more, a row isn't worth cutting into parts.
const FEW_TILES: usize = 4;
/// The most blocks along a grid's second axis.
const MOST_PARTS: usize = 65_535;
/// A row this short is one thread's.
const FEW_TERMS: usize = 4;

thread_local! {
    static ARE_LOWERED: Cell<bool> = const { Cell::new(false) };
}

/// Gives the small calls in `body` the kernels of large ones, and has a few hundred elements count as a huge row.
pub fn with_fast_row_kernels<R>(body: impl FnOnce() -> R) -> R {
    let outer = ARE_LOWERED.replace(true);
    let result = body();
    ARE_LOWERED.set(outer);
    result
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// A smaller job gets the kernel that is quickest to compile.
    pub few_elements: usize,
    lanes: usize,
    warps: usize,
    /// The most tiles in a row that is never cut into parts.
    whole_tiles: usize,
    /// The warps that keep the GPU busy.
    filling: usize,
}

impl Limits {
    pub fn new(multiprocessors: usize) -> Self {
        let (few_elements, lanes, warps, whole_tiles) = match ARE_LOWERED.get() {
            true => (0, 2, 2, 4),
            false => (FEW_ELEMENTS, WARP, MOST_WARPS, MOST_WARPS * FEW_TILES),
        };
        Self {
            few_elements,
            lanes,
            warps,
            whole_tiles,
            filling: multiprocessors * FILLING_WARPS,
        }
    }
}

/// The threads that share a row: some `lanes` of some `warps`, in a block for each of its `parts`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Team {
    pub lanes: usize,
    pub warps: usize,
    /// The elements that a warp takes: a tile times a power of two, so that their sum is one node of the row's tree.
    pub span: usize,
    pub parts: usize,
}

impl Team {
    /// One that holds a whole row, if any can.
    pub fn keeping(job: &RowJob, share: Share, limits: Limits) -> Option<Self> {
        let lanes = lanes(job, share, limits);
        let span = lanes * share.elements();
        let warps = job.length().div_ceil(span).max(1);
        (warps <= limits.warps).then_some(Self {
            lanes,
            warps,
            span,
            parts: 1,
        })
    }

    /// One that takes a row a tile at a time, and is large enough that the rows fill the GPU.
    pub fn looping(job: &RowJob, share: Share, limits: Limits, may_split: bool) -> Self {
        let (length, lanes) = (job.length().max(1), lanes(job, share, limits));
        let tile = lanes * share.elements();
        let span_for = |warps: usize| length.div_ceil(warps).next_power_of_two().max(tile);
        let mut wanted = limits.filling.div_ceil(job.rows().div_ceil(WARP / lanes));
        if may_split && wanted > 2 * limits.warps && length > limits.whole_tiles * tile {
            let warps = limits.warps.min(BLOCK_THREADS as usize / WARP);
            // Each block adds up all of the parts' results, which mustn't outweigh its own elements.
            let parts = wanted.div_ceil(warps).min(length.isqrt()).min(MOST_PARTS);
            let span = span_for(parts * warps);
            return Self {
                lanes,
                warps,
                span,
                parts: length.div_ceil(warps * span),
            };
        }
        if job.stage.schedule(false).passes.len() > 1 {
            // The fewer rows are under way, the likelier it is that the next pass finds them in the cache.
            wanted = limits.warps;
        }
        let span = span_for(wanted.min(limits.warps));
        Self {
            lanes,
            warps: length.div_ceil(span),
            span,
            parts: 1,
        }
    }

    pub fn has_whole_warps(self) -> bool {
        self.lanes == WARP
    }

    pub fn threads_in_block(self) -> usize {
        match self.warps {
            1 => BLOCK_THREADS as usize,
            warps => warps * WARP,
        }
    }

    pub fn rows_in_block(self) -> usize {
        self.threads_in_block() / (self.warps * self.lanes)
    }
}

/// The lanes of a warp that share a row, so that the warp reads neighbouring elements. The kernel's shuffles need one
/// lane, or at least one for each of a thread's pieces.
fn lanes(job: &RowJob, share: Share, limits: Limits) -> usize {
    let length = job.length();
    let mut lanes = length
        .div_ceil(share.elements())
        .min(limits.lanes)
        .next_power_of_two();
    if job.is_across_memory() {
        // Only the lanes that neighbouring rows leave over go along the row.
        let spare = WARP / job.sizes[job.row_rank].min(WARP).next_power_of_two();
        if 2 * spare < share.pieces {
            return 1;
        }
        lanes = lanes.min(spare);
    }
    match length <= share.width.max(FEW_TERMS) {
        true => 1,
        false => lanes.max(share.pieces),
    }
}
