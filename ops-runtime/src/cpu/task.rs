//! Runs a plan as tasks, each of which has some of its tiles.

use super::access::SHORT_ROW;
use super::copy::{Rectangle, origin};
use super::gather::Gathered;
use super::isa::{Isa, Supported};
use super::stage::{Arena, Stage};
use super::tables::with_tables;
use super::tiling::{Tile, Tiling};
use super::transpose::{Blocks, transpose};
use super::{Cpu, threads, workers};
use crate::call::plan::{Job, MAX_STREAMS, Plan};
use crate::error::Outcome;
use crate::lanes::finish_bypassing;
use arrayvec::ArrayVec;
use std::ops::Range;

type Rectangles = ArrayVec<Rectangle, MAX_STREAMS>;

pub(super) fn execute(plan: Plan<'_, Cpu>) -> Outcome<()> {
    let (_, job) = plan.into_parts();
    let isa = Isa::current()?;
    let tiling = Tiling::choose(job);
    let tiles = tiling.count();
    let tasks = threads::tasks(threads::work(job.description, job.count()), tiles);
    // SAFETY: it is a plan's job. Tasks have different tiles, and so different output elements.
    workers::for_each(tasks, &|task| unsafe {
        with_tables(&job.tables, || {
            run(isa, job, &tiling, threads::share(tiles, task, tasks))
        })
    });
    Ok(())
}

/// # Safety
/// The job's operands are as valid as a [`Plan`]'s, and no other thread runs these tiles.
unsafe fn run(isa: Supported, job: &Job, tiling: &Tiling, tiles: Range<usize>) {
    let first = rectangles(job, &tiling.tile(job, tiles.start));
    let memory = tiling
        .transposes
        .then(|| Blocks::new(job, &first, tiling.rows, tiling.columns));
    let gathered =
        (tiling.gathering.as_ref()).map(|gathering| Gathered::new(gathering, &first, tiling.rows));
    let blocks = match (&memory, &gathered) {
        (Some(memory), _) => &memory.blocks[..],
        (_, Some(gathered)) => &gathered.blocks,
        _ => &[],
    };
    let inputs = blocks.partition_point(|block| block.0 < job.outputs().start);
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
        let operands = rectangles(job, &tile);
        let Tile { rows, columns, .. } = tile;
        // SAFETY: the tile is within the job, whose operands the caller vouches for, and fits the blocks.
        unsafe {
            if blocks.is_empty() {
                stage.run(&operands, rows, columns);
                continue;
            }
            for (nth, &(operand, block)) in blocks.iter().enumerate().take(inputs) {
                match &gathered {
                    Some(gathered) => gathered.copy::<true>(nth, operands[operand], rows),
                    None => transpose(isa, operands[operand], block, rows, columns),
                }
            }
            stage.invalidate();
            stage.run(&with_blocks(&operands), rows, columns);
            for (nth, &(operand, block)) in blocks.iter().enumerate().skip(inputs) {
                match &gathered {
                    Some(gathered) => gathered.copy::<false>(nth, operands[operand], rows),
                    None => transpose(isa, block, operands[operand], rows, columns),
                }
            }
        }
    }
    if tiling.bypasses {
        finish_bypassing();
    }
}

/// Where each operand has a tile.
#[inline]
fn rectangles(job: &Job, tile: &Tile) -> Rectangles {
    let mut rectangles = Rectangles::new();
    for planned in &job.operands {
        let (address, dtype) = origin(planned.source);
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
