//! Has memory fetch the next group while this one is worked on.
//!
//! Only a group's first pass reads memory, and only its last writes it, in bursts too short for the processor's own prefetcher.

use super::tiling::{Piece, Tiling};
use super::transfer::{Strided, has_step};
use crate::cpu::copy::prefetch;
use crate::cpu::isa::LINE_BYTES;
use arrayvec::ArrayVec;
use opsmith_lang::middle::rows::Schedule;

/// Enough for a backward pass. More would only queue.
const MOST_TENSORS: usize = 4;
/// A larger group would push the one at hand out of the second cache.
const LARGEST_GROUP: usize = 256 << 10;

/// A job that touches less may be in the second cache already.
const UNCACHED_BYTES: usize = 1 << 20;
/// The lines that are asked for together.
const LINES: usize = 4;

/// What is left to fetch of one tensor.
struct Cursor {
    next: *const u8,
    end: *const u8,
    /// The bytes to fetch at each step.
    share: usize,
}

pub(super) struct Prefetcher {
    cursors: ArrayVec<Cursor, MOST_TENSORS>,
    /// How often a group [advances](Self::advance) it.
    steps: usize,
}

impl Prefetcher {
    pub fn new(tiling: &Tiling, schedule: &Schedule, operands: &[Strided]) -> Self {
        let sizes = operands
            .iter()
            .filter(|operand| operand.is_full())
            .map(|tensor| tensor.dtype.size());
        let is_uncached =
            (tiling.rows * tiling.length).saturating_mul(sizes.sum()) >= UNCACHED_BYTES;
        let passes = schedule
            .passes
            .iter()
            .filter(|pass| is_uncached && pass.guard.is_none());
        let each: usize = passes.map(|pass| pass.steps.len()).sum();
        let steps = each * tiling.group.div_ceil(tiling.piece_rows) * tiling.pieces_in_row();
        Self {
            cursors: ArrayVec::new(),
            steps,
        }
    }

    /// Turns to the group that starts at this row, in the operands that have it as one run.
    pub fn aim(&mut self, tiling: &Tiling, operands: &[Strided], row: usize) {
        self.cursors.clear();
        let rows = tiling.group.min(tiling.rows - row);
        if tiling.is_across || rows == 0 || self.steps == 0 {
            return;
        }
        let group = Piece {
            row,
            rows,
            position: 0,
            positions: tiling.length,
            is_across: false,
        };
        let tensors = operands.iter().filter(|operand| operand.is_full());
        let runs = tensors
            .filter_map(|tensor| tensor.whole(&group))
            .filter(|lying| has_step(lying, &group, 1));
        let runs = runs.map(|run| (run.pointer.cast_const(), group.count() * run.dtype.size()));
        let cursors = runs
            .filter(|run| run.1 <= LARGEST_GROUP)
            .map(|(next, bytes)| Cursor {
                next,
                end: next.wrapping_add(bytes),
                share: bytes
                    .div_ceil(self.steps)
                    .next_multiple_of(LINES * LINE_BYTES),
            });
        self.cursors.extend(cursors.take(MOST_TENSORS));
    }

    #[inline]
    pub fn advance(&mut self) {
        for cursor in &mut self.cursors {
            let end = cursor.end.min(cursor.next.wrapping_add(cursor.share));
            let mut next = cursor.next;
            while next < end {
                (0..LINES).for_each(|line| prefetch(next.wrapping_add(line * LINE_BYTES)));
                next = next.wrapping_add(LINES * LINE_BYTES);
            }
            cursor.next = next;
        }
    }
}
