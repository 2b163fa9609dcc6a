//! One thread's share of a job: some of its tiles.

use super::copy::Rectangle;
use super::isa::Supported;
use super::stage::{Arena, SHORT_ROW, Stage};
use super::tiling::{Tile, Tiling};
use super::transpose::{Blocks, turn};
use crate::call::plan::{Job, MAX_STREAMS, Source};
use crate::lanes::finish_bypassing;
use crate::tensor::memory::Address;
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use std::ops::Range;

type Rectangles = ArrayVec<Rectangle, MAX_STREAMS>;

pub(super) struct Task<'t> {
    pub isa: Supported,
    pub job: &'t Job,
    pub tiling: &'t Tiling,
    /// For each summed operand, the f64 buffer where this task adds up its terms.
    pub sums: &'t [(usize, Address)],
}

impl Task<'_> {
    /// # Safety
    /// As for `Backend::execute`, and no other thread runs these tiles. Each summed operand's strides
    /// are dense and fit its buffer, which no other thread uses.
    pub unsafe fn run(&self, tiles: Range<usize>) {
        let Self {
            isa, job, tiling, ..
        } = *self;
        let first = self.rectangles(&tiling.tile(job, tiles.start));
        let memory = tiling
            .transposes
            .then(|| Blocks::new(job, &first, tiling.rows, tiling.columns));
        let blocks = memory.as_ref().map_or(&[][..], |memory| &memory.blocks);
        let (read, written) =
            blocks.split_at(blocks.partition_point(|block| block.0 < job.outputs().start));
        let turned = |operands: &Rectangles| {
            let mut turned = operands.clone();
            blocks
                .iter()
                .for_each(|&(operand, block)| turned[operand] = block);
            turned
        };
        // Short rows are never cut, so all of their tiles have the job's columns.
        assert!(job.sizes[0] >= SHORT_ROW || tiling.columns >= job.sizes[0]);
        let mut arena = Arena::uninit();
        let mut stage = Stage::new(
            isa,
            job,
            &turned(&first),
            job.sizes[0],
            tiling.bypasses,
            &mut arena,
        );
        for tile in tiles.map(|number| tiling.tile(job, number)) {
            let (operands, rows, columns) = (self.rectangles(&tile), tile.rows, tile.columns);
            // SAFETY: the tile is within the job, whose operands the caller vouches for, and fits the blocks.
            unsafe {
                if blocks.is_empty() {
                    stage.run(&operands, rows, columns);
                    continue;
                }
                read.iter().for_each(|&(operand, block)| {
                    turn(isa, operands[operand], block, rows, columns)
                });
                stage.forget();
                stage.run(&turned(&operands), rows, columns);
                written.iter().for_each(|&(operand, block)| {
                    turn(isa, block, operands[operand], rows, columns)
                });
            }
        }
        if tiling.bypasses {
            finish_bypassing();
        }
    }

    /// Where each operand has a tile. One that isn't in memory counts bytes from null.
    #[inline]
    fn rectangles(&self, tile: &Tile) -> Rectangles {
        let mut rectangles = Rectangles::new();
        for (operand, planned) in self.job.operands.iter().enumerate() {
            let (address, dtype) = match (
                self.sums.iter().find(|sum| sum.0 == operand),
                planned.source,
            ) {
                (Some(sum), _) => (sum.1.0, DType::F64),
                (None, Source::Memory(address, dtype)) => (address.0, dtype),
                (None, _) => (std::ptr::null_mut(), DType::U8),
            };
            let steps = tile
                .position
                .iter()
                .zip(&planned.strides)
                .map(|(&position, stride)| position as isize * stride);
            let offset = planned.offset + steps.sum::<isize>();
            let pointer = address.wrapping_offset(offset * dtype.size() as isize);
            rectangles.push(Rectangle {
                pointer,
                dtype,
                steps: [planned.strides[0], planned.strides[1]],
            });
        }
        rectangles
    }
}
