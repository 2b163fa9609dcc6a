//! Cuts rows into groups, and a group into pieces. No choice here changes a result.

use super::fold::RADIX as LINES;
use crate::call::row_plan::RowJob;
use opsmith_lang::middle::rows::Store;
use std::ops::Range;

/// The most elements in a piece: enough to repay each step's call, and few enough for a step's buffers to fit the first cache.
pub(super) const PIECE: usize = 4096;
/// About how many elements a group has, if its rows are shorter. More rows at a time repay the steps for each row.
const GROUP: usize = 16_384;
/// A row up to this length is always read from memory once.
pub(in crate::cpu) const LONGEST_KEPT_ROW: usize = 8192;
/// The most elements of a value that are kept between passes, which the second cache holds.
const MOST_KEPT: usize = 1 << 16;
/// Across memory, a group has from a cache line of rows to enough of them for the prefetcher.
const ROWS_ACROSS: (usize, usize) = (16, 2048);
/// A pass that only reduces reads memory where it lies, so its pieces can be larger.
const REDUCED_PIECE: usize = 8192;
/// From this many, the rows at one position make a piece by themselves, which needs no copy.
const WIDE_LINE: usize = 256;
/// A longer row is kept only if each thread has this many, so that what is kept is small beside the tensor.
const ROWS_PER_KEPT_ROW: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// Whether a piece's buffers have the rows at each position together, and not the positions of each row.
    pub is_across: bool,
    /// Whether a pass keeps what later ones need.
    pub keeps: bool,
    /// The rows in a group.
    pub group: usize,
    /// The rows in a piece: the whole group across memory, and otherwise a power of two.
    pub piece_rows: usize,
    /// The positions in a piece: a power of two, or the whole row.
    pub piece_positions: usize,
    pub rows: usize,
    pub length: usize,
}

/// Some positions of some rows. Its buffers have `lines` of `width` elements, with no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub row: usize,
    pub rows: usize,
    pub position: usize,
    pub positions: usize,
    pub is_across: bool,
}

impl Piece {
    pub fn count(&self) -> usize {
        self.rows * self.positions
    }

    /// Of what is said for positions and for rows: that for its width, and that for its lines.
    pub fn by_width_and_lines<T>(&self, of_positions: T, of_rows: T) -> [T; 2] {
        if self.is_across {
            [of_rows, of_positions]
        } else {
            [of_positions, of_rows]
        }
    }

    pub fn width_and_lines(&self) -> [usize; 2] {
        self.by_width_and_lines(self.positions, self.rows)
    }
}

impl Tiling {
    pub fn choose(job: &RowJob, threads: usize) -> Self {
        let (rows, length) = (job.rows(), job.length());
        let has_columns = job
            .stage
            .program
            .outputs
            .iter()
            .any(|output| output.store == Store::ColumnSum);
        let is_across = !has_columns && job.is_across_memory();
        let passes = job.stage.schedule(true).passes.iter();
        let revisits = passes.filter(|pass| pass.guard.is_none()).count() > 1;
        let is_short = length <= LONGEST_KEPT_ROW;
        let (group, piece_rows, piece_positions);
        if is_across {
            let (fewest, most) = ROWS_ACROSS;
            let only_reduces = job
                .stage
                .schedule(true)
                .passes
                .first()
                .is_some_and(|pass| pass.only_reduces);
            let most = if only_reduces {
                REDUCED_PIECE / LINES
            } else {
                most
            };
            group = rows.min(if revisits && is_short {
                times_in(length, MOST_KEPT).clamp(fewest, most)
            } else {
                most
            });
            piece_rows = group;
            piece_positions = if only_reduces {
                times_in(group, REDUCED_PIECE)
            } else if group >= WIDE_LINE && group < rows {
                1
            } else {
                times_in(group, PIECE)
            };
        } else {
            piece_rows = times_in(length, PIECE).min(rows.next_power_of_two());
            group = times_in(length, GROUP)
                .min(PIECE)
                .min(rows.next_power_of_two());
            piece_positions = PIECE;
        }
        let is_one_of_many =
            group * length <= MOST_KEPT && rows / group >= ROWS_PER_KEPT_ROW * threads;
        Self {
            is_across,
            keeps: is_short && (revisits || !is_across) || revisits && is_one_of_many,
            group,
            piece_rows,
            piece_positions: piece_positions.min(length.max(1)),
            rows,
            length,
        }
    }

    pub fn groups(&self) -> usize {
        self.rows.div_ceil(self.group)
    }

    /// The rows of a group.
    pub fn group(&self, number: usize) -> Range<usize> {
        number * self.group..self.rows.min((number + 1) * self.group)
    }

    /// How many pieces a row is cut into.
    pub fn pieces_in_row(&self) -> usize {
        self.length.div_ceil(self.piece_positions)
    }

    /// Whether each piece has whole rows, one after another.
    pub fn has_whole_rows(&self) -> bool {
        !self.is_across && self.piece_positions == self.length
    }

    /// The most elements in a piece.
    pub fn piece(&self) -> usize {
        self.piece_rows * self.piece_positions
    }
}

/// The largest power of two of `size` that fit in `room`, and at least 1.
fn times_in(size: usize, room: usize) -> usize {
    1 << (room / size.max(1)).max(1).ilog2()
}
