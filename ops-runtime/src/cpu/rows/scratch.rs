//! Shares out a task's memory among the values of a program.

use super::partials::Stack;
use super::tiling::Tiling;
use crate::call::row_plan::RowJob;
use crate::cpu::isa::LINE_BYTES;
use crate::lanes::MAX_LANES;
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::{Operation, Schedule, Store};

/// Offsets in bytes, each the start of a cache line.
pub(super) struct Scratch {
    /// By value.
    pub places: Vec<Place>,
    /// For each output, where its sums over the rows have their stack.
    pub columns: Vec<usize>,
    /// Room for three pieces of any dtype.
    pub spare: usize,
    /// Where each piece of a pass has the values that aren't kept, one after another.
    pub temporaries: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// A vector of the value; or its value in each row of a group; or in each element of a group, or else of a piece.
    pub own: usize,
    /// A vector of the value, or its value in each element of a piece, where that is copied from fewer.
    pub spread: usize,
    /// That of a reduction.
    pub stack: usize,
}

/// The bytes of a buffer. A spare line keeps equal positions in two of them out of one cache set.
pub(super) fn padded(elements: usize, size: usize) -> usize {
    (elements.max(MAX_LANES) * size).next_multiple_of(LINE_BYTES) + LINE_BYTES
}

impl Scratch {
    /// A column's stack takes the sums of so many `column_pieces`.
    pub fn new(job: &RowJob, tiling: &Tiling, schedule: &Schedule, column_pieces: usize) -> Self {
        let program = &job.stage.program;
        let mut bytes = 0;
        let mut take = |elements: usize, size: usize| {
            let start = bytes;
            bytes += padded(elements, size);
            start
        };
        let piece = tiling.piece();
        let whole = if tiling.keeps {
            tiling.group * tiling.length
        } else {
            piece
        };
        let mut places = vec![Place::default(); program.values.len()];
        for step in &program.steps {
            for &out in &step.outs {
                let (size, place) = (program.dtype(out).size(), &mut places[out]);
                match (program.variation(out), step.operation) {
                    (Variation::Element, Operation::Input(_)) => {
                        (place.own, place.spread) = (take(whole, size), take(0, size))
                    }
                    (Variation::Element, _) if schedule.is_kept[out] => {
                        place.own = take(whole, size)
                    }
                    (Variation::Element, _) => {}
                    (Variation::Row, _) => {
                        (place.own, place.spread) = (
                            take(tiling.group, size),
                            take(if tiling.piece_rows > 1 { piece } else { 0 }, size),
                        )
                    }
                    _ => place.own = take(0, size),
                }
                if let Operation::Reduce(_) = step.operation {
                    place.stack = take(
                        tiling.piece_rows * Stack::depth(tiling.pieces_in_row()),
                        size,
                    );
                }
            }
        }
        let columns = program.outputs.iter().map(|output| match output.store {
            Store::ColumnSum => take(
                tiling.length * Stack::depth(column_pieces),
                program.dtype(output.value).size(),
            ),
            Store::Element | Store::Row => 0,
        });
        let columns = columns.collect();
        let spare = take(3 * piece.max(MAX_LANES), size_of::<u64>());
        let of_pass = |steps: &[usize]| -> usize {
            let outs = steps.iter().flat_map(|&step| &program.steps[step].outs);
            outs.map(|&out| padded(piece, program.dtype(out).size()))
                .sum()
        };
        let largest = schedule
            .passes
            .iter()
            .map(|pass| of_pass(&pass.steps))
            .max();
        Self {
            places,
            columns,
            spare,
            temporaries: bytes,
            bytes: bytes + largest.unwrap_or(0),
        }
    }
}
