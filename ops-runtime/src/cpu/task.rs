//! Runs a plan as tasks, each of which has some of its tiles.

use super::access::SHORT_ROW;
use super::copy::Rectangle;
use super::isa::{Isa, Supported};
use super::stage::{Arena, Stage};
use super::sum::Sums;
use super::tiling::{Tile, Tiling};
use super::transpose::{Blocks, transpose};
use super::{Cpu, threads, workers};
use crate::call::memory::Address;
use crate::call::plan::{Job, MAX_STREAMS, Plan, Source};
use crate::error::Outcome;
use crate::lanes::finish_bypassing;
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use std::ops::Range;

type Rectangles = ArrayVec<Rectangle, MAX_STREAMS>;

pub(super) fn execute(plan: Plan<'_, Cpu>) -> Outcome<()> {
    let (_, job) = plan.into_parts();
    let isa = Isa::current()?;
    let tiling = Tiling::choose(job);
    let tiles = tiling.count();
    if !job.has_sums() {
        let tasks = threads::tasks(job, tiles);
        // SAFETY: it is a plan's job. Tasks have different tiles, and so different output elements.
        workers::for_each(tasks, &|task| unsafe {
            run(isa, job, &tiling, threads::share(tiles, task, tasks), &[])
        });
        return Ok(());
    }
    let sums = Sums::prepare(job, tiles)?;
    workers::for_each(sums.parts, &|part| {
        let share = threads::share(tiles, part, sums.parts);
        // SAFETY: likewise, and each part has sums of its own.
        unsafe { run(isa, job, &tiling, share, &sums.of_part(part)) }
    });
    sums.finish(job, |copy| {
        let tiling = Tiling::choose(copy);
        // SAFETY: it copies the totals to an output of the plan's.
        unsafe { run(isa, copy, &tiling, 0..tiling.count(), &[]) }
    });
    Ok(())
}

/// For each summed operand, the f64 buffer where a task adds up its terms.
type OwnSums = [(usize, Address)];

/// # Safety
/// The job's operands are as valid as a [`Plan`]'s, and no other thread runs these tiles. Each summed
/// operand's strides are dense and fit its buffer, which no other thread uses.
unsafe fn run(isa: Supported, job: &Job, tiling: &Tiling, tiles: Range<usize>, sums: &OwnSums) {
    let first = rectangles(job, sums, &tiling.tile(job, tiles.start));
    let memory = tiling
        .transposes
        .then(|| Blocks::new(job, &first, tiling.rows, tiling.columns));
    let blocks = memory.as_ref().map_or(&[][..], |memory| &memory.blocks);
    let (read, written) =
        blocks.split_at(blocks.partition_point(|block| block.0 < job.outputs().start));
    let with_blocks = |operands: &Rectangles| {
        let mut operands = operands.clone();
        for &(operand, block) in blocks {
            operands[operand] = block;
        }
        operands
    };
    // Short rows are never cut, so all of their tiles have the job's columns.
    assert!(job.sizes[0] >= SHORT_ROW || tiling.columns >= job.sizes[0]);
    let mut arena = Arena::uninit();
    let mut stage = Stage::new(isa, job, &with_blocks(&first), tiling.bypasses, &mut arena);
    for tile in tiles.map(|number| tiling.tile(job, number)) {
        let operands = rectangles(job, sums, &tile);
        let Tile { rows, columns, .. } = tile;
        // SAFETY: the tile is within the job, whose operands the caller vouches for, and fits the blocks.
        unsafe {
            if blocks.is_empty() {
                stage.run(&operands, rows, columns);
                continue;
            }
            for &(operand, block) in read {
                transpose(isa, operands[operand], block, rows, columns);
            }
            stage.invalidate();
            stage.run(&with_blocks(&operands), rows, columns);
            for &(operand, block) in written {
                transpose(isa, block, operands[operand], rows, columns);
            }
        }
    }
    if tiling.bypasses {
        finish_bypassing();
    }
}

/// Where each operand has a tile. One that isn't in memory counts bytes from null.
#[inline]
fn rectangles(job: &Job, sums: &OwnSums, tile: &Tile) -> Rectangles {
    let mut rectangles = Rectangles::new();
    for (operand, planned) in job.operands.iter().enumerate() {
        let sum = sums.iter().find(|sum| sum.0 == operand);
        let (address, dtype) = match (sum, planned.source) {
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
