//! Shares a stage among threads: by groups of rows, or, where there are few, by blocks of each row.

use super::partials::Stack;
use super::scratch::Scratch;
use super::tiling::{Piece, Tiling};
use super::transfer::Strided;
use super::worker::{Work, Worker};
use crate::call::plan::Source;
use crate::call::row_plan::{RowJob, RowPlan};
use crate::cpu::buffer::Buffer;
use crate::cpu::isa::Isa;
use crate::cpu::tables::with_tables;
use crate::cpu::{Cpu, threads, workers};
use crate::error::Outcome;
use crate::host::pool;
use crate::lanes::Stream;
use opsmith_lang::middle::rows::{Pass, Store};
use std::sync::OnceLock;

/// Enough to balance. Each task sets itself up, and may have partial results to hand on.
const TASKS_PER_THREAD: usize = 4;
/// A task that sums columns has at least this many rows, so that all their sums are small beside the tensor.
const FEWEST_SUMMED_ROWS: usize = 16;

pub(in crate::cpu) fn execute(plan: RowPlan<'_, Cpu>) -> Outcome<()> {
    plan.into_parts().1.iter().try_for_each(run_stage)
}

fn run_stage(job: &RowJob) -> Outcome<()> {
    let passes = job
        .stage
        .schedule(true)
        .passes
        .iter()
        .filter(|pass| pass.guard.is_none());
    let visits = (job.rows() * job.length()).saturating_mul(passes.count());
    let tasks = threads::tasks(threads::work(job.description, visits), usize::MAX);
    let threads = if tasks > 1 { pool::threads() } else { 1 };
    let tiling = Tiling::choose(job, threads);
    let tasks = tasks
        .min(TASKS_PER_THREAD * threads)
        .next_multiple_of(threads);
    let columns = job.stage.program.outputs.iter().enumerate();
    let columns: Vec<_> = columns
        .filter(|output| output.1.store == Store::ColumnSum)
        .map(|output| output.0)
        .collect();
    let (groups, pieces) = (tiling.groups(), tiling.pieces_in_row());
    if !columns.is_empty() {
        let fewest = FEWEST_SUMMED_ROWS.div_ceil(tiling.group);
        let each = groups.div_ceil(tasks).max(fewest).next_power_of_two();
        let pushes =
            (each.min(groups) * tiling.group / tiling.piece_rows).max(groups.div_ceil(each));
        return with_columns(&work(job, tiling, pushes)?, &columns, each);
    }
    if threads > 1 && groups < tasks && pieces > 1 && !tiling.keeps {
        let each = pieces.div_ceil(tasks.div_ceil(groups)).next_power_of_two();
        return by_blocks(&work(job, tiling, 0)?, each);
    }
    let tasks = tasks.min(groups);
    // SAFETY: tasks have different rows.
    each_task(&work(job, tiling, 0)?, tasks, |worker, work, task| unsafe {
        threads::share(groups, task, tasks).for_each(|group| whole_group(worker, work, group))
    })
}

fn work<'w>(job: &'w RowJob, tiling: Tiling, column_pieces: usize) -> Outcome<Work<'w>> {
    let schedule = job.stage.schedule(tiling.keeps);
    let (inputs, outputs) = job.operands.split_at(job.stage.program.inputs.len());
    let address = |source: Source| match source {
        Source::Memory(address, _) => Some(address.0),
        _ => None,
    };
    Ok(Work {
        isa: Isa::current()?,
        job,
        operands: job
            .operands
            .iter()
            .map(|planned| Strided::new(job, planned))
            .collect(),
        tiling,
        schedule,
        scratch: Scratch::new(job, &tiling, schedule, column_pieces),
        is_in_place: outputs.iter().any(|output| {
            inputs
                .iter()
                .any(|input| address(input.source) == address(output.source))
        }),
    })
}

/// Gives each task a worker.
fn each_task(
    work: &Work,
    tasks: usize,
    run: impl Fn(&mut Worker, &Work, usize) + Sync,
) -> Outcome<()> {
    let failure = OnceLock::new();
    // SAFETY: all work is that of a plan's job.
    workers::for_each(tasks, &|task| unsafe {
        with_tables(work.job.tables, || match Worker::new(work) {
            Ok(mut worker) => run(&mut worker, work, task),
            Err(cause) => drop(failure.set(cause)),
        })
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// # Safety
/// No other thread has the group.
unsafe fn whole_group(worker: &mut Worker, work: &Work, group: usize) {
    worker.begin(work.tiling.group(group));
    worker.look_ahead();
    // SAFETY: this is the schedule's order.
    unsafe {
        for pass in &work.schedule.passes {
            if prepare(worker, pass) {
                worker.visit(pass, 0..work.tiling.pieces_in_row());
            }
        }
        worker.finish();
    }
}

/// Runs what comes before a pass, and tells whether the pass is needed.
unsafe fn prepare(worker: &mut Worker, pass: &Pass) -> bool {
    // SAFETY: the caller has done the passes before it.
    let is_reached = unsafe {
        worker.row_steps(&pass.before);
        worker.is_reached(pass.guard)
    };
    if !is_reached {
        worker.skip(pass);
    }
    is_reached
}

/// Lines of results that tasks hand on, each with room for so many of any dtype.
struct Table {
    memory: Buffer<u64>,
    width: usize,
}

impl Table {
    fn new(lines: usize, width: usize) -> Outcome<Self> {
        Ok(Self {
            memory: Buffer::zeros(lines * width)?,
            width,
        })
    }

    fn line(&self, line: usize) -> *mut u8 {
        self.memory
            .address()
            .0
            .wrapping_add(line * self.width * size_of::<u64>())
    }

    /// Reduces `count` lines from the `first`, each of `width` results, into the bottom line of a stack.
    unsafe fn reduce(&self, first: usize, count: usize, width: usize, stack: Stack) {
        // SAFETY: the caller's promise that the lines are written, and that the stack has room for them.
        unsafe {
            (0..count).for_each(|earlier| stack.push(earlier, self.line(first + earlier), width));
            stack.finish(count, width);
        }
    }
}

/// Each task takes a power of two of groups, and sums these `columns` of the outputs over their rows.
fn with_columns(work: &Work, columns: &[usize], each: usize) -> Outcome<()> {
    let (groups, length) = (work.tiling.groups(), work.tiling.length);
    let tasks = groups.div_ceil(each);
    let table = Table::new(columns.len() * tasks, length)?;
    // SAFETY: tasks have different rows, and lines of their own.
    each_task(work, tasks, |worker, work, task| unsafe {
        (task * each..groups.min((task + 1) * each))
            .for_each(|group| whole_group(worker, work, group));
        for (column, &output) in columns.iter().enumerate() {
            let stack = worker.column_stack(output, 0);
            stack.finish(worker.column_pieces, length);
            table
                .line(column * tasks + task)
                .copy_from_nonoverlapping(stack.bottom, stack.pitch);
        }
    })?;
    let row = Piece {
        row: 0,
        rows: 1,
        position: 0,
        positions: length,
        is_across: false,
    };
    // SAFETY: the tasks are done, and such an output has one row.
    each_task(work, 1, |worker, work, _| unsafe {
        for (column, &output) in columns.iter().enumerate() {
            let stack = worker.column_stack(output, 0);
            table.reduce(column * tasks, tasks, length, stack);
            work.output(output).write(
                work.isa,
                &row,
                Stream::new(stack.bottom, true),
                stack.folder.dtype,
            );
        }
    })
}

/// Pass by pass, each task takes a power of two of the pieces of a group's rows. It works out again what comes before
/// its pass, from the results that all the blocks left.
fn by_blocks(work: &Work, each: usize) -> Outcome<()> {
    let (program, tiling, passes) = (&work.job.stage.program, &work.tiling, &work.schedule.passes);
    let (groups, pieces) = (tiling.groups(), tiling.pieces_in_row());
    // A row that isn't kept is a group of its own, or has its group's other rows in every piece.
    assert_eq!(tiling.group, tiling.piece_rows);
    let blocks = pieces.div_ceil(each);
    let reduced: Vec<_> = passes
        .iter()
        .flat_map(|pass| &pass.reductions)
        .map(|reduction| reduction.0)
        .collect();
    let table = Table::new(reduced.len() * groups * blocks, tiling.group)?;
    let first_line = |out, group| {
        (reduced.iter().take_while(|&&other| other != out).count() * groups + group) * blocks
    };
    // SAFETY: every block of those passes has written its line.
    let catch_up = |worker: &mut Worker, group, done: &[Pass]| unsafe {
        let rows = tiling.group(group);
        worker.begin(rows.clone());
        for pass in done.iter() {
            if !prepare(worker, pass) {
                continue;
            }
            for &(out, reduction) in &pass.reductions {
                let stack = worker.stack(out, reduction);
                table.reduce(first_line(out, group), blocks, rows.len(), stack);
                worker
                    .own(out)
                    .copy_from_nonoverlapping(stack.bottom, rows.len() * stack.folder.dtype.size());
                worker.complete(out);
            }
        }
    };
    for (done, pass) in passes.iter().enumerate() {
        // SAFETY: tasks have different elements, and lines of their own.
        each_task(work, groups * blocks, |worker, _, task| unsafe {
            let (group, block) = (task / blocks, task % blocks);
            catch_up(worker, group, &passes[..done]);
            if prepare(worker, pass) {
                worker.visit(pass, block * each..pieces.min((block + 1) * each));
                for &(out, _) in &pass.reductions {
                    let bytes = tiling.group(group).len() * program.dtype(out).size();
                    table
                        .line(first_line(out, group) + block)
                        .copy_from_nonoverlapping(worker.own(out), bytes);
                }
            }
        })?;
    }
    each_task(work, 1, |worker, _, _| {
        for group in 0..groups {
            catch_up(worker, group, passes);
            // SAFETY: the passes are done.
            unsafe { worker.finish() };
        }
    })
}
