//! Cuts a job into tiles: rectangles of its two innermost axes.

use super::copy::{Rectangle, first_element};
use super::gather::Gathering;
use super::isa::LINE_BYTES;
use super::transpose::{LARGEST_SQUARE, block_shape};
use crate::call::plan::{Job, MAX_STREAMS, Planned, Source};
use arrayvec::ArrayVec;

/// One for each of a job's operands.
pub(super) type Rectangles = ArrayVec<Rectangle, MAX_STREAMS>;

/// With fewer elements than this, finding a tile would cost too much of its work.
const SMALLEST_TILE: usize = 1 << 10;
/// With more than this, a row's first columns would leave the cache before the rest are reached.
const LARGEST_TILE: usize = 1 << 16;
/// So that shares of whole tiles are nearly even.
const TILES_PER_TASK: usize = 2;
/// A job that touches this many bytes doesn't fit in the caches, so its stores bypass them.
const UNCACHED_BYTES: usize = 40 << 20;
/// From this many columns on, it pays to take a few apart so that the rest start on a cache line.
const ALIGNED_ROW: usize = 2048;
/// A rectangle with fewer elements costs more to reach than to run.
const SMALL_RECTANGLE: usize = 128;
/// So many elements of each block stay in the first cache.
const GATHERED_TILE: usize = 4096;
/// A job with fewer elements stays in the first cache, in whatever order it is read.
const SMALL_JOB: usize = 2048;

pub(super) struct Tiling {
    pub rows: usize,
    pub columns: usize,
    /// How many columns the first tile of each row lacks.
    skew: usize,
    /// Whether operands that run down the rows are transposed, a tile at a time.
    pub transposes: bool,
    /// Whether short inner axes were merged, and how.
    pub gathering: Option<Box<Gathering>>,
    /// Whether outputs are written past the caches.
    pub bypasses: bool,
    /// The number of tiles along the two innermost axes, and in all.
    inner_counts: [usize; 2],
    pub count: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub rows: usize,
    pub columns: usize,
}

impl Tiling {
    /// For so many `tasks`. It may reorder the job's outer axes, or merge its inner ones.
    pub fn choose(job: &mut Job, tasks: usize) -> Self {
        let count = job.count();
        let transposed = (count >= SMALL_JOB).then(|| transposed_axis(job)).flatten();
        let is_cramped = job.sizes.len() > 2
            && job.sizes[0] * job.sizes[transposed.unwrap_or(1)] < SMALL_RECTANGLE;
        let gathering = (transposed.is_some() && is_cramped)
            .then(|| Gathering::merge(job).map(Box::new))
            .flatten();
        if gathering.is_none()
            && let Some(axis) = longest_axis(job).filter(|_| is_cramped).or(transposed)
        {
            job.swap_axes(1, axis);
        }
        let row = job.sizes[0];
        let transposes = transposed.is_some() && !is_cramped && row >= LARGEST_SQUARE;
        let (rows, columns) = if transposes {
            block_shape(job)
        } else if gathering.is_some() {
            ((GATHERED_TILE / row).next_power_of_two(), row)
        } else {
            let elements = match tasks {
                1 => LARGEST_TILE,
                _ => {
                    1 << (count / (TILES_PER_TASK * tasks))
                        .clamp(SMALLEST_TILE, LARGEST_TILE)
                        .ilog2()
                }
            };
            ((elements / row).max(1).next_power_of_two(), elements)
        };
        // No element has over 8 bytes, so the count alone rules out most jobs.
        let bypasses = count.saturating_mul(8 * job.operands.len()) >= UNCACHED_BYTES
            && gathering.is_none()
            && touched_bytes(job) >= UNCACHED_BYTES;
        let aligns = row >= ALIGNED_ROW && (bypasses || job.sizes.len() == 1);
        let skew = (aligns.then(|| columns_to_line(job)).flatten())
            .filter(|&first| first > 0)
            .map_or(0, |first| columns - first);
        let down = job.sizes.get(1).map_or(1, |size| size.div_ceil(rows));
        let inner_counts = [(row + skew).div_ceil(columns), down];
        Self {
            rows,
            columns,
            skew,
            transposes,
            gathering,
            bypasses,
            inner_counts,
            count: inner_counts
                .iter()
                .chain(job.sizes.iter().skip(2))
                .product(),
        }
    }

    /// The size of the tile with this number. It also writes where each of the `operands` has it.
    pub fn tile(&self, job: &Job, mut number: usize, operands: &mut Rectangles) -> Tile {
        let mut next_index = |count: usize| {
            let index;
            (number, index) = if number < count {
                (0, number)
            } else {
                (number / count, number % count)
            };
            index
        };
        let start = next_index(self.inner_counts[0]) * self.columns;
        let (column, row) = (
            start.saturating_sub(self.skew),
            next_index(self.inner_counts[1]) * self.rows,
        );
        operands.clear();
        for planned in &job.operands {
            let (pointer, dtype) = first_element(planned);
            let first = Rectangle {
                pointer,
                dtype,
                steps: [planned.strides[0], planned.strides[1]],
            };
            operands.push(first.from(row, column));
        }
        for (axis, &size) in job.sizes.iter().enumerate().skip(2) {
            let index = next_index(size) as isize;
            for (operand, planned) in operands.iter_mut().zip(&job.operands) {
                let bytes = index * planned.strides[axis] * operand.dtype.size() as isize;
                operand.pointer = operand.pointer.wrapping_offset(bytes);
            }
        }
        Tile {
            rows: job.sizes.get(1).map_or(1, |size| self.rows.min(size - row)),
            columns: job.sizes[0].min(start + self.columns - self.skew) - column,
        }
    }
}

fn tensors(job: &Job) -> impl Iterator<Item = (&Planned, usize)> {
    job.operands
        .iter()
        .filter_map(|operand| match operand.source {
            Source::Memory(_, dtype) => Some((operand, dtype.size())),
            _ => None,
        })
}

/// An outer axis along which some tensor is denser than along the rows.
fn transposed_axis(job: &Job) -> Option<usize> {
    tensors(job).find_map(|(operand, _)| {
        let step = |axis: usize| operand.strides[axis].unsigned_abs();
        (1..job.sizes.len())
            .filter(|&axis| (1..step(0)).contains(&step(axis)))
            .min_by_key(|&axis| step(axis))
    })
}

/// The outer axis that makes the most rows.
fn longest_axis(job: &Job) -> Option<usize> {
    (1..job.sizes.len()).max_by_key(|&axis| job.sizes[axis])
}

fn touched_bytes(job: &Job) -> usize {
    let bytes = |(operand, size): (&Planned, usize)| {
        let stepped = job
            .sizes
            .iter()
            .zip(operand.strides)
            .filter(|axis| axis.1 != 0);
        stepped.fold(size, |bytes, axis| bytes.saturating_mul(*axis.0))
    };
    tensors(job).map(bytes).fold(0, usize::saturating_add)
}

/// How far the first output's rows are from a cache line, if that is the same for all of them.
fn columns_to_line(job: &Job) -> Option<usize> {
    let output = &job.operands[job.outputs().start];
    let Source::Memory(address, dtype) = output.source else {
        return None;
    };
    let line = (LINE_BYTES / dtype.size()) as isize;
    let is_even = output.strides[0] == 1
        && output.strides[1..job.sizes.len()]
            .iter()
            .all(|stride| stride % line == 0);
    let first = ((address.0.addr() / dtype.size()) as isize).wrapping_add(output.offset);
    is_even.then(|| first.wrapping_neg().rem_euclid(line) as usize)
}
