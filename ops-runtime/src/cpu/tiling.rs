//! Cuts a job into tiles: rectangles of its two innermost axes.

use super::gather::Gathering;
use super::isa::LINE_BYTES;
use super::threads::{TASK_WORK, work};
use super::transpose::{LARGEST_SQUARE, block_shape};
use crate::call::plan::{Job, Planned, Source};
use crate::layout::Axes;

/// A tile is about a task's work, but with fewer elements than this, finding it would cost too much of that.
const SMALLEST_TILE: usize = 1 << 10;
/// With more than this, a cheap op would have too few tiles to share evenly.
const LARGEST_TILE: usize = 1 << 16;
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
    pub gathering: Option<Gathering>,
    /// Whether outputs are written past the caches.
    pub bypasses: bool,
    /// The number of tiles along each axis.
    counts: Axes<usize>,
}

/// A tile's first position on each axis, and its size.
pub(super) struct Tile {
    pub position: Axes<usize>,
    pub rows: usize,
    pub columns: usize,
}

impl Tiling {
    /// May reorder the job's outer axes, or merge its inner ones.
    pub fn choose(job: &mut Job) -> Self {
        let transposed = transposed_axis(job).filter(|_| job.count() >= SMALL_JOB);
        let is_cramped = job.sizes.len() > 2
            && job.sizes[0] * job.sizes[transposed.unwrap_or(1)] < SMALL_RECTANGLE;
        let gathering = (transposed.is_some() && is_cramped)
            .then(|| Gathering::merge(job))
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
            let affordable = (LARGEST_TILE as u64 * TASK_WORK
                / work(job.description, LARGEST_TILE).max(1)) as usize;
            let elements = 1 << affordable.clamp(SMALLEST_TILE, LARGEST_TILE).ilog2();
            ((elements / row).max(1).next_power_of_two(), elements)
        };
        // No element has over 8 bytes, so the count alone rules out most jobs.
        let bypasses = job.count() >= UNCACHED_BYTES / (8 * job.operands.len())
            && gathering.is_none()
            && touched_bytes(job) >= UNCACHED_BYTES;
        let aligns = row >= ALIGNED_ROW && (bypasses || job.sizes.len() == 1);
        let skew = columns_to_line(job)
            .filter(|&first| aligns && first > 0)
            .map_or(0, |first| columns - first);
        let steps = [columns, rows].into_iter().chain(std::iter::repeat(1));
        let mut counts: Axes<_> = job
            .sizes
            .iter()
            .zip(steps)
            .map(|(&size, step)| size.div_ceil(step))
            .collect();
        counts[0] = (row + skew).div_ceil(columns);
        Self {
            rows,
            columns,
            skew,
            transposes,
            gathering,
            bypasses,
            counts,
        }
    }

    pub fn count(&self) -> usize {
        self.counts.iter().product()
    }

    /// The tile with this number.
    pub fn tile(&self, job: &Job, mut number: usize) -> Tile {
        let mut position = Axes::new();
        for (axis, &count) in self.counts.iter().enumerate() {
            let index;
            (number, index) = if number < count {
                (0, number)
            } else {
                (number / count, number % count)
            };
            position.push(index * [self.columns, self.rows].get(axis).unwrap_or(&1));
        }
        let end = job.sizes[0].min(position[0] + self.columns - self.skew);
        position[0] = position[0].saturating_sub(self.skew);
        let rows = job
            .sizes
            .get(1)
            .map_or(1, |size| self.rows.min(size - position[1]));
        Tile {
            columns: end - position[0],
            rows,
            position,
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
