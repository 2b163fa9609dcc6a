//! Cuts rows into groups, and a group into pieces. No choice here changes a result.

use crate::call::row_plan::RowJob;
use crate::cpu::copy::is_one_axis;
use crate::kernel::vector_loop::GRANULE;
use opsmith_lang::middle::rows::Store;
use std::ops::Range;

/// About how many bytes a piece touches: enough to repay the steps for each row, and few enough for the second cache.
const PIECE_BYTES: usize = 256 << 10;
/// The fewest and the most elements that it then has room for. A debug build gains nothing from so many, and with
/// fewer its tests reach several pieces sooner.
const PIECE: (usize, usize) = (256, if cfg!(debug_assertions) { 2048 } else { 16_384 });
/// A row up to this length is always read from memory once.
pub(in crate::cpu) const LONGEST_KEPT_ROW: usize = 8192;
/// The most elements of a value that are kept between passes, which the second cache holds.
const MOST_KEPT: usize = 1 << 16;
/// Across memory, a group has from a cache line of rows to enough of them for the prefetcher.
const ROWS_ACROSS: (usize, usize) = (16, 2048);
/// From this many, the rows at one position make a piece by themselves, which needs no copy.
const WIDE_LINE: usize = 256;
/// A shorter piece costs more to set up than to copy.
const SHORTEST_RUN: usize = 512;
/// A longer row is kept only if each thread has this many, so that what is kept is small beside the tensor.
const ROWS_PER_KEPT_ROW: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiling {
    /// Whether a piece's buffers have the rows at each position together, and not the positions of each row.
    pub is_across: bool,
    /// Whether a pass keeps what later ones need.
    pub keeps: bool,
    /// The rows in a group, which each of its pieces has. Along memory it is 1 unless a piece has whole rows.
    pub group: usize,
    /// The positions in a piece: a power of two, or the whole row.
    pub piece_positions: usize,
    pub pieces_in_row: usize,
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

    /// How many elements of its group come before it.
    pub fn offset(&self) -> usize {
        self.rows * self.position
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
        let (rows, length, program) = (job.rows(), job.length(), &job.stage.program);
        let has_columns = program
            .outputs
            .iter()
            .any(|output| output.store == Store::ColumnSum);
        let is_across = !has_columns && job.is_across_memory();
        let passes = &job.stage.schedule(true).passes;
        let revisits = passes.iter().filter(|pass| pass.guard.is_none()).count() > 1;
        let is_short = length <= LONGEST_KEPT_ROW;
        let piece = (PIECE_BYTES / job.stage.bytes_per_element).clamp(PIECE.0, PIECE.1);
        let (group, piece_positions);
        if is_across {
            let (fewest, most) = ROWS_ACROSS;
            group = rows.min(if revisits && is_short {
                times_in(length, MOST_KEPT).clamp(fewest, most)
            } else {
                most
            });
            // A pass that only reduces needs no copy in any case.
            let only_reduces = passes.first().is_some_and(|pass| pass.only_reduces);
            let is_wide = group >= WIDE_LINE && group < rows && !only_reduces;
            piece_positions = if is_wide { 1 } else { times_in(group, piece) };
        } else if let Some(run) = whole_run(job) {
            (group, piece_positions) = (1, run.min(times_in(1, piece)));
        } else {
            // Sums over the rows need a power of two of them.
            group = times_in(length, piece).min(rows);
            piece_positions = if length <= piece {
                length
            } else {
                times_in(1, piece)
            };
        }
        let piece_positions = piece_positions.min(length).max(1);
        let is_one_of_many =
            group * length <= MOST_KEPT && rows / group >= ROWS_PER_KEPT_ROW * threads;
        Self {
            is_across,
            keeps: is_short && (revisits || !is_across) || revisits && is_one_of_many,
            group,
            piece_positions,
            pieces_in_row: length.div_ceil(piece_positions),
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

    /// That of the first group, which no other piece exceeds.
    pub fn first_piece(&self) -> Piece {
        Piece {
            row: 0,
            rows: self.group,
            position: 0,
            positions: self.piece_positions,
            is_across: self.is_across,
        }
    }

    /// The most elements in a piece.
    pub fn piece(&self) -> usize {
        self.group * self.piece_positions
    }

    /// The most lines in a piece.
    pub fn lines(&self) -> usize {
        self.first_piece().width_and_lines()[1]
    }

    /// The most elements in a group.
    pub fn kept(&self) -> usize {
        self.group * self.length
    }

    /// Room for a value of each row of a group, and for a vector beyond them.
    pub fn lanes(&self) -> usize {
        self.group + GRANULE
    }

    /// Whether no vector of so many lanes straddles two lines of any piece.
    pub fn has_lines_of_whole_vectors(&self, lanes: usize) -> bool {
        let widths = if self.is_across {
            self.group | self.rows
        } else {
            self.length
        };
        self.lines() == 1 || widths.is_multiple_of(lanes)
    }
}

/// Where the first tensor's row has gaps, a power of two of positions that never straddles one, and so needs no copy.
fn whole_run(job: &RowJob) -> Option<usize> {
    let (sizes, (tensor, _)) = (&job.sizes[..job.row_rank], job.tensors().next()?);
    let has_gaps = !is_one_axis(sizes, &tensor.strides) && tensor.strides[0] == 1;
    has_gaps
        .then(|| 1 << sizes[0].trailing_zeros())
        .filter(|&run| run >= SHORTEST_RUN)
}

/// The largest power of two of `size` that fit in `room`, and at least 1.
fn times_in(size: usize, room: usize) -> usize {
    1 << (room / size.max(1)).max(1).ilog2()
}
