//! Runs a plan as tasks, each of which has some of its tiles.

use super::access::SHORT_ROW;
use super::copy::Rectangle;
use super::gather::Gathered;
use super::isa::{Isa, Supported};
use super::stage::{Arena, Operands, Stage};
use super::tables::with_tables;
use super::threads::Division;
use super::tiling::{Rectangles, Tile, Tiling};
use super::transpose::{Blocks, transpose};
use super::{Cpu, threads, workers};
use crate::call::plan::{Job, Plan};
use crate::error::Outcome;
use crate::lanes::finish_bypassing;
use std::ops::Range;

pub(super) fn execute(plan: Plan<'_, Cpu>) -> Outcome<()> {
    let (_, job) = plan.into_parts();
    let isa = Isa::current()?;
    let Division { tasks, threads } = Division::of(threads::work(job.description, job.count()));
    let tiling = Tiling::choose(job, tasks);
    let (tiles, tasks) = (tiling.count, tasks.min(tiling.count));
    // SAFETY: it is a plan's job. Tasks have different tiles, and so different output elements.
    workers::for_each(tasks, threads, &|task| unsafe {
        with_tables(&job.tables, || {
            run(isa, job, &tiling, threads::share(tiles, task, tasks))
        })
    });
    Ok(())
}

/// # Safety
/// The job's operands are as valid as a [`Plan`]'s, and no other thread runs these tiles.
unsafe fn run(isa: Supported, job: &Job, tiling: &Tiling, tiles: Range<usize>) {
    let mut operands = Rectangles::new();
    let mut tile = tiling.tile(job, tiles.start, &mut operands);
    let (memory, gathered);
    let (blocks, gathered) = if tiling.transposes {
        memory = Blocks::new(job, &operands, tiling.rows, tiling.columns);
        (&memory.blocks[..], None)
    } else if let Some(gathering) = &tiling.gathering {
        gathered = Gathered::new(gathering, &operands, tiling.rows);
        (&gathered.blocks[..], Some(&gathered))
    } else {
        (&[][..], None)
    };
    let inputs = blocks.partition_point(|block| block.0 < job.outputs().start);
    let mut staged = Rectangles::new();
    // Short rows are never cut, so all of their tiles have the job's columns.
    assert!(job.sizes[0] >= SHORT_ROW || tiling.columns >= job.sizes[0]);
    let mut stage_operands = Operands::new();
    let mut arena = Arena::uninit();
    let first = with_blocks(&operands, blocks, &mut staged);
    let mut stage = Stage::new(
        isa,
        job,
        first,
        tiling.bypasses,
        &mut stage_operands,
        &mut arena,
    );
    for next in tiles.start + 1..=tiles.end {
        let Tile { rows, columns } = tile;
        // SAFETY: the tile is within the job, whose operands the caller vouches for, and fits the blocks.
        unsafe {
            for (nth, &(operand, block)) in blocks.iter().enumerate().take(inputs) {
                match gathered {
                    Some(gathered) => gathered.copy::<true>(nth, operands[operand], rows),
                    None => transpose(isa, operands[operand], block, rows, columns),
                }
            }
            if !blocks.is_empty() {
                stage.invalidate();
            }
            stage.run(with_blocks(&operands, blocks, &mut staged), rows, columns);
            for (nth, &(operand, block)) in blocks.iter().enumerate().skip(inputs) {
                match gathered {
                    Some(gathered) => gathered.copy::<false>(nth, operands[operand], rows),
                    None => transpose(isa, block, operands[operand], rows, columns),
                }
            }
        }
        if next < tiles.end {
            tile = tiling.tile(job, next, &mut operands);
        }
    }
    if tiling.bypasses {
        finish_bypassing();
    }
}

/// The operands, with any blocks in the place of theirs, as a `copy`.
#[inline]
fn with_blocks<'r>(
    operands: &'r [Rectangle],
    blocks: &[(usize, Rectangle)],
    copy: &'r mut Rectangles,
) -> &'r [Rectangle] {
    if blocks.is_empty() {
        return operands;
    }
    copy.clear();
    copy.extend(operands.iter().copied());
    for &(operand, block) in blocks {
        copy[operand] = block;
    }
    copy
}
