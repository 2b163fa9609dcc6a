//! Transposes the operands that run down a tile's rows, through a block that stays in the second cache.
//! Both they and the other operands are then read and written in long runs.

use super::access::SHORT_ROW;
use super::copy::Rectangle;
use super::isa::{LINE_BYTES, Line, Supported};
use super::mover::mover;
use crate::call::plan::{Job, MAX_STREAMS, Source};
use crate::lanes::prefetch;
use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x16, u16x8};
use std::cell::Cell;
use std::mem::MaybeUninit;

/// The size of all of a tile's blocks together, but for their padding. A second cache holds it.
const BLOCK_BYTES: usize = 256 << 10;
/// Long enough for the prefetcher to follow a row, and leaves a block the rows to fill lines down a column.
const BLOCK_COLUMNS: usize = 512;
/// The side of the largest square that is transposed in registers: a vector has at most so many elements here.
pub(super) const LARGEST_SQUARE: usize = 16;

thread_local! {
    static KEPT_MEMORY: Cell<Vec<MaybeUninit<Line>>> = const { Cell::new(Vec::new()) };
}

/// The element size of an operand that is transposed.
fn transposed_size(job: &Job, operand: usize) -> Option<usize> {
    let planned = &job.operands[operand];
    let Source::Memory(_, dtype) = planned.source else {
        return None;
    };
    let [across, down] = [0, 1].map(|axis| planned.strides[axis].unsigned_abs());
    (1..across).contains(&down).then_some(dtype.size())
}

/// The rows and columns of a tile.
pub(super) fn block_shape(job: &Job) -> (usize, usize) {
    let bytes: usize = (0..job.operands.len())
        .filter_map(|operand| transposed_size(job, operand))
        .sum();
    let columns = BLOCK_COLUMNS.min(job.sizes[0]);
    (1 << (BLOCK_BYTES / columns / bytes.max(1)).ilog2(), columns)
}

/// A block for each operand that is transposed. The thread keeps their memory for its next call.
pub(super) struct Blocks {
    memory: Vec<MaybeUninit<Line>>,
    pub blocks: ArrayVec<(usize, Rectangle), MAX_STREAMS>,
}

impl Blocks {
    /// With no blocks, if there is no memory for them: the stage can take any layout, if slowly.
    pub fn new(job: &Job, operands: &[Rectangle], rows: usize, columns: usize) -> Self {
        let mut memory = KEPT_MEMORY.try_with(Cell::take).unwrap_or_default();
        let transposed = || {
            (0..operands.len())
                .filter_map(|operand| Some((operand, transposed_size(job, operand)?)))
        };
        // A spare line keeps long rows out of each other's cache sets. Short ones make a single run.
        let pitch = |size: usize| {
            if columns < SHORT_ROW {
                columns
            } else {
                columns + LINE_BYTES / size
            }
        };
        let lines = |size: usize| (rows * pitch(size) * size).div_ceil(LINE_BYTES);
        let mut blocks = ArrayVec::new();
        if memory
            .try_reserve_exact(transposed().map(|(_, size)| lines(size)).sum())
            .is_ok()
        {
            let mut next = memory.as_mut_ptr();
            for (operand, size) in transposed() {
                let block = Rectangle {
                    pointer: next.cast(),
                    dtype: operands[operand].dtype,
                    steps: [1, pitch(size) as isize],
                };
                blocks.push((operand, block));
                next = next.wrapping_add(lines(size));
            }
        }
        Self { memory, blocks }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        let _ = KEPT_MEMORY.try_with(|kept| kept.set(std::mem::take(&mut self.memory)));
    }
}

/// Copies between a rectangle whose rows are runs and one whose columns are, or are the nearest to it.
///
/// # Safety
/// As for a `Mover`. The two have the same dtype.
pub(super) unsafe fn transpose(
    isa: Supported,
    from: Rectangle,
    to: Rectangle,
    rows: usize,
    columns: usize,
) {
    // Seen this way, each of the source's rows is dense, and each of the target's columns.
    let (from, to, rows, columns) = if from.steps[0] == 1 {
        (from, to, rows, columns)
    } else {
        (from.transposed(), to.transposed(), columns, rows)
    };
    #[cfg(target_arch = "x86_64")]
    if let Some(deinterleave) = super::copy_x86::deinterleaver(isa, &from, &to, columns) {
        // SAFETY: the caller's promise.
        return unsafe { deinterleave(&from, &to, rows, columns) };
    }
    let rest = mover(isa, (from.dtype, from.steps[0]), (to.dtype, to.steps[0]));
    // SAFETY: the squares and the two strips beside them make up the caller's rectangles.
    unsafe {
        let (done_rows, done_columns) = if from.steps[0] == 1 && to.steps[1] == 1 {
            dispatch!(isa.level(), simd => any_squares(simd, from, to, rows, columns))
        } else {
            (0, 0)
        };
        let copy = |row, column, rows, columns| {
            rest(
                &from.from(row, column),
                &to.from(row, column),
                rows,
                columns,
            )
        };
        copy(0, done_columns, done_rows, columns - done_columns);
        copy(done_rows, 0, rows - done_rows, columns);
    }
}

#[inline(always)]
unsafe fn any_squares<S: Simd>(
    simd: S,
    from: Rectangle,
    to: Rectangle,
    rows: usize,
    columns: usize,
) -> (usize, usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match from.dtype.size() {
            1 => squares::<S, u8x16<S>>(simd, from, to, rows, columns),
            2 => squares::<S, u16x8<S>>(simd, from, to, rows, columns),
            4 => squares::<S, S::u32s>(simd, from, to, rows, columns),
            _ => squares::<S, S::u64s>(simd, from, to, rows, columns),
        }
    }
}

/// Transposes the whole squares of a vector's size, in registers, and gives the rows and columns done.
#[inline(always)]
unsafe fn squares<S: Simd, V: SimdBase<S, Element: Default>>(
    simd: S,
    from: Rectangle,
    to: Rectangle,
    rows: usize,
    columns: usize,
) -> (usize, usize) {
    let side = V::LEN;
    let to = to.transposed();
    for row in (0..rows / side).map(|square| square * side) {
        for column in (0..columns / side).map(|square| square * side) {
            let mut vectors = [V::splat(simd, Default::default()); LARGEST_SQUARE];
            for (line, vector) in vectors[..side].iter_mut().enumerate() {
                let first = |row| from.row::<V::Element>(row + line).wrapping_add(column);
                // SAFETY: this is a row of a square in the caller's rectangle, so it has no gaps.
                *vector = V::load_array(simd, unsafe { first(row).cast::<V::Array>().read() });
                // The rows are too short, and too far apart, for the processor to foresee.
                prefetch(first(row + side).cast());
            }
            // Each perfect shuffle rotates the bits of an element's row and column by one.
            for _ in 0..side.ilog2() {
                let before = vectors;
                for pair in 0..side / 2 {
                    (vectors[2 * pair], vectors[2 * pair + 1]) =
                        before[pair].interleave(before[pair + side / 2]);
                }
            }
            for (line, vector) in vectors[..side].iter().enumerate() {
                let first = to.row::<V::Element>(column + line).wrapping_add(row);
                // SAFETY: likewise.
                unsafe { first.cast::<V::Array>().write(vector.to_array()) };
            }
        }
    }
    (rows / side * side, columns / side * side)
}
