//! Cuts a job into tiles: rectangles of its two innermost axes.

use super::stage::STAGE_BYTES;
use crate::lanes::MAX_LANES;
use crate::plan::{Job, Source};
use arrayvec::ArrayVec;

/// The most elements in a tile that is used where it lies. It only sets how finely threads share.
const DIRECT_TILE: usize = 4096;
/// The most elements in a tile that is staged, so that its buffers stay in the first cache.
const STAGED_TILE: usize = 512;
/// Rows shorter than this are taken several at a time.
const SHORT_ROW: usize = 4 * MAX_LANES;
/// The columns of a tile in which some operand runs down the rows.
const TRANSPOSED_COLUMNS: usize = 32;

pub(super) struct Tiling {
    pub rows: usize,
    pub columns: usize,
    /// The elements that a staging buffer holds.
    pub capacity: usize,
    /// The number of tiles along each axis.
    counts: crate::layout::Axes<usize>,
}

/// A tile's first position on each axis, and its size.
pub(super) struct Tile {
    pub position: crate::layout::Axes<usize>,
    pub rows: usize,
    pub columns: usize,
}

impl Tiling {
    /// May reorder the job's outer axes.
    pub fn choose(job: &mut Job) -> Self {
        let is_direct = |(operand, planned): (usize, &crate::plan::Planned)| match planned.source {
            Source::Memory(_, dtype) if planned.strides[0] == 1 => {
                dtype == job.compute_dtype(operand) && !job.is_summed(operand)
            }
            Source::Memory(..) | Source::Index => {
                planned.strides[0] == 0 && !job.outputs().contains(&operand)
            }
            Source::Scalar(_) | Source::Discard => true,
        };
        let all_direct = job.operands.iter().enumerate().all(is_direct);
        let row = job.sizes[0];
        let (rows, columns, capacity) = if all_direct && (row >= SHORT_ROW || job.sizes.len() == 1)
        {
            (1, DIRECT_TILE, MAX_LANES)
        } else {
            let bytes: usize = (0..job.operands.len())
                .map(|operand| job.compute_dtype(operand).size())
                .sum();
            let capacity = (STAGE_BYTES / bytes / MAX_LANES * MAX_LANES).min(STAGED_TILE);
            let columns = match transposed_axis(job) {
                Some(axis) => {
                    job.swap_axes(1, axis);
                    row.min(TRANSPOSED_COLUMNS)
                }
                None => row.min(capacity),
            };
            // Whole vectors of rows leave no tail.
            let rows = if columns < SHORT_ROW {
                capacity / columns
            } else {
                1
            };
            (
                if rows >= MAX_LANES {
                    rows / MAX_LANES * MAX_LANES
                } else {
                    rows
                },
                columns,
                capacity,
            )
        };
        let steps = [columns, rows].into_iter().chain(std::iter::repeat(1));
        let counts = job
            .sizes
            .iter()
            .zip(steps)
            .map(|(&size, step)| if size <= step { 1 } else { size.div_ceil(step) })
            .collect();
        Self {
            rows,
            columns,
            capacity,
            counts,
        }
    }

    pub fn count(&self) -> usize {
        self.counts.iter().product()
    }

    /// The tile with this number.
    pub fn tile(&self, job: &Job, mut number: usize) -> Tile {
        let mut position = ArrayVec::new();
        for (axis, &count) in self.counts.iter().enumerate() {
            let index = if number < count {
                number
            } else {
                number % count
            };
            number = if number < count { 0 } else { number / count };
            position.push(index * self.step(axis));
        }
        let mut tile = Tile {
            position,
            rows: 0,
            columns: 0,
        };
        self.measure(job, &mut tile);
        tile
    }

    /// Moves on to the tile with the next number.
    pub fn advance(&self, job: &Job, tile: &mut Tile) {
        for (axis, position) in tile.position.iter_mut().enumerate() {
            *position += self.step(axis);
            if *position < job.sizes[axis] {
                break;
            }
            *position = 0;
        }
        self.measure(job, tile);
    }

    fn step(&self, axis: usize) -> usize {
        [self.columns, self.rows].get(axis).copied().unwrap_or(1)
    }

    fn measure(&self, job: &Job, tile: &mut Tile) {
        tile.columns = self.columns.min(job.sizes[0] - tile.position[0]);
        tile.rows = job
            .sizes
            .get(1)
            .map_or(1, |size| self.rows.min(size - tile.position[1]));
    }
}

/// An outer axis along which some tensor is denser than along the rows.
fn transposed_axis(job: &Job) -> Option<usize> {
    let tensors = job
        .operands
        .iter()
        .filter(|operand| matches!(operand.source, Source::Memory(..)));
    tensors.into_iter().find_map(|operand| {
        let step = |axis: usize| operand.strides[axis].unsigned_abs();
        (1..job.sizes.len())
            .filter(|&axis| (1..step(0)).contains(&step(axis)))
            .min_by_key(|&axis| step(axis))
    })
}
