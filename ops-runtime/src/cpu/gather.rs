//! Makes one axis of a job's short inner axes. An operand that doesn't run through them in order is then gathered into
//! a block, or scattered from one.

use super::copy::{Rectangle, is_one_axis, with_word};
use crate::call::plan::{Job, Source};
use crate::layout::Axes;

/// The most elements in the merged axis, each of which has an offset.
const LONGEST: usize = 1024;

/// The axes that were merged.
pub(super) struct Gathering {
    sizes: Axes<usize>,
    /// Each operand that needs a block, with its strides along them.
    operands: Vec<(usize, Axes<isize>)>,
}

impl Gathering {
    /// Merges as many as it can. It leaves the job alone if that is fewer than two, or an index would need a block.
    pub fn merge(job: &mut Job) -> Option<Self> {
        let mut length = 1_usize;
        let fits = |size: &usize| {
            length = length.saturating_mul(*size);
            length <= LONGEST
        };
        let sizes: Axes<_> = job.sizes.iter().copied().take_while(fits).collect();
        let mut operands = Vec::new();
        for (operand, planned) in job.operands.iter().enumerate() {
            let strides = &planned.strides[..sizes.len()];
            match planned.source {
                _ if is_one_axis(&sizes, strides) => {}
                Source::Index => return None,
                _ => operands.push((operand, strides.iter().copied().collect())),
            }
        }
        if operands.is_empty() {
            return None;
        }
        job.sizes[0] = sizes.iter().product();
        (1..sizes.len())
            .rev()
            .for_each(|axis| job.remove_axis(axis));
        Some(Self { sizes, operands })
    }

    /// Those of an operand's elements in the merged axis, from its first.
    fn offsets(&self, strides: &[isize]) -> Vec<isize> {
        let mut offsets = Vec::with_capacity(self.sizes.iter().product());
        offsets.push(0);
        for (&size, &stride) in self.sizes.iter().zip(strides) {
            let inner = offsets.len();
            for position in inner..inner * size {
                offsets.push(offsets[position - inner] + stride);
            }
        }
        offsets
    }
}

/// One task's blocks.
pub(super) struct Gathered {
    pub blocks: Vec<(usize, Rectangle)>,
    /// For each, its operand's offsets and its memory.
    parts: Vec<(Vec<isize>, Vec<u64>)>,
}

impl Gathered {
    /// For tiles of so many `rows` of these operands.
    pub fn new(gathering: &Gathering, operands: &[Rectangle], rows: usize) -> Self {
        let block = |(operand, strides): &(usize, Axes<isize>)| {
            let (offsets, dtype) = (gathering.offsets(strides), operands[*operand].dtype);
            let mut memory = Vec::<u64>::with_capacity(
                (rows * offsets.len() * dtype.size()).div_ceil(size_of::<u64>()),
            );
            let block = Rectangle {
                pointer: memory.as_mut_ptr().cast(),
                dtype,
                steps: [1, offsets.len() as isize],
            };
            ((*operand, block), (offsets, memory))
        };
        let (blocks, parts) = gathering.operands.iter().map(block).unzip();
        Self { blocks, parts }
    }

    /// Fills the `nth` block from so many rows of its operand's tile, or else empties it there.
    ///
    /// # Safety
    /// The tile is in the job, and no other thread has what is written.
    pub unsafe fn copy<const GATHERS: bool>(&self, nth: usize, tile: Rectangle, rows: usize) {
        // SAFETY: the caller's promise.
        unsafe { copy::<GATHERS>(tile, &self.parts[nth].0, self.blocks[nth].1, rows) }
    }
}

unsafe fn copy<const GATHERS: bool>(
    tensor: Rectangle,
    offsets: &[isize],
    block: Rectangle,
    rows: usize,
) {
    /// With a few columns, a loop down so many rows at a time is quicker, and still in the first cache.
    const BAND: usize = 128;
    const FEW_COLUMNS: usize = 16;
    with_word!(tensor.dtype.size(), T => {
        // SAFETY: the caller's promise.
        let copy = |row: usize, column: usize, offset: isize| unsafe {
            let (lying, packed) = (tensor.row::<T>(row).offset(offset), block.row::<T>(row).add(column));
            if GATHERS { packed.write(lying.read()) } else { lying.write(packed.read()) }
        };
        if offsets.len() >= FEW_COLUMNS {
            for row in 0..rows {
                offsets.iter().enumerate().for_each(|(column, &offset)| copy(row, column, offset));
            }
            return;
        }
        for first in (0..rows).step_by(BAND) {
            for (column, &offset) in offsets.iter().enumerate() {
                (first..rows.min(first + BAND)).for_each(|row| copy(row, column, offset));
            }
        }
    })
}
