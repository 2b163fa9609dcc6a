//! Shares a stage among threads: by groups of rows, or, where there are few, by blocks of each row.

use super::bytecode::{Pass, Total};
use super::partials::{Lines, Stack};
use super::prepared::{Prepared, Sharing};
use super::tiling::Piece;
use super::worker::{Work, Worker};
use crate::call::row_plan::RowPlan;
use crate::cpu::buffer::Buffer;
use crate::cpu::isa::Isa;
use crate::cpu::tables::with_tables;
use crate::cpu::{Cpu, threads, workers};
use crate::error::Outcome;
use crate::lanes::Stream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(in crate::cpu) fn execute(plan: RowPlan<'_, Cpu>) -> Outcome<()> {
    let isa = Isa::current()?;
    let (jobs, kept) = plan.with_kept::<Vec<Option<Prepared>>>();
    kept.resize_with(jobs.len(), || None);
    for (job, kept) in jobs.iter().zip(kept) {
        let prepared = Prepared::update(kept, job, isa.get());
        let work = &Work {
            isa,
            job,
            operands: &prepared.operands,
            code: &prepared.code,
            threads: prepared.threads(),
        };
        match prepared.sharing {
            Sharing::Groups { tasks } => by_groups(work, tasks),
            Sharing::Columns { each } => with_columns(work, each),
            Sharing::Blocks { each } => by_blocks(work, each),
        }?;
    }
    Ok(())
}

fn by_groups(work: &Work, tasks: usize) -> Outcome<()> {
    let groups = work.tiling().groups();
    // SAFETY: tasks have different rows.
    each_task(work, tasks, |worker, task| unsafe {
        threads::share(groups, task, tasks).for_each(|group| whole_group(worker, work, group))
    })
}

/// Gives each task a worker.
fn each_task(work: &Work, tasks: usize, run: impl Fn(&mut Worker, usize) + Sync) -> Outcome<()> {
    let failure = OnceLock::new();
    // SAFETY: all work is that of a plan's job.
    workers::for_each(tasks, work.threads, &|task| unsafe {
        with_tables(&work.job.tables, || {
            if let Err(cause) = Worker::with(work, |worker| run(worker, task)) {
                let _ = failure.set(cause);
            }
        })
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// # Safety
/// No other thread has the group.
unsafe fn whole_group(worker: &mut Worker, work: &Work, group: usize) {
    worker.begin(work.tiling().group(group));
    // SAFETY: this is the schedule's order.
    unsafe {
        for pass in &work.code.passes {
            if worker.prepare(pass) {
                worker.visit(pass, 0..work.tiling().pieces_in_row);
            }
        }
        worker.finish();
    }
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
            for earlier in 0..count {
                stack.push(
                    earlier,
                    Lines::one(self.line(first + earlier), stack.folder.dtype, width),
                );
            }
            stack.finish(count, width);
        }
    }
}

/// Each task takes a power of two of groups, and sums some of the outputs over their rows.
fn with_columns(work: &Work, each: usize) -> Outcome<()> {
    let (groups, length, columns) = (
        work.tiling().groups(),
        work.tiling().length,
        &work.code.columns,
    );
    let tasks = groups.div_ceil(each);
    let table = Table::new(columns.len() * tasks, length)?;
    // SAFETY: tasks have different rows, and lines of their own.
    each_task(work, tasks, |worker, task| unsafe {
        (task * each..groups.min((task + 1) * each))
            .for_each(|group| whole_group(worker, work, group));
        for (column, &(_, total)) in columns.iter().enumerate() {
            let stack = worker.stack(total);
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
    each_task(work, 1, |worker, _| unsafe {
        for (column, &(operand, total)) in columns.iter().enumerate() {
            let stack = worker.stack(total);
            table.reduce(column * tasks, tasks, length, stack);
            work.operands[operand].write(
                work.isa,
                &row,
                Stream::new(stack.bottom, true),
                total.dtype,
            );
        }
    })
}

/// Pass by pass, each task takes a power of two of the pieces of a group's rows. It works out again what comes before
/// its pass, from the results that all the blocks left.
fn by_blocks(work: &Work, each: usize) -> Outcome<()> {
    let (tiling, passes) = (work.tiling(), &work.code.passes);
    let (groups, pieces) = (tiling.groups(), tiling.pieces_in_row);
    let blocks = pieces.div_ceil(each);
    let totals = || passes.iter().flat_map(|pass| &pass.totals);
    let table = Table::new(totals().count() * groups * blocks, tiling.group)?;
    let first_line = |total: &Total, group| {
        (totals()
            .take_while(|other| other.bottom != total.bottom)
            .count()
            * groups
            + group)
            * blocks
    };
    // SAFETY: every block of those passes has written its line.
    let catch_up = |worker: &mut Worker, group, done: &[Pass]| unsafe {
        let rows = tiling.group(group);
        worker.begin(rows.clone());
        for pass in done {
            if !worker.prepare(pass) {
                continue;
            }
            for total in &pass.totals {
                table.reduce(
                    first_line(total, group),
                    blocks,
                    rows.len(),
                    worker.stack(*total),
                );
                worker.pad(total.bottom, total.dtype);
            }
        }
    };
    for (done, pass) in passes.iter().enumerate() {
        if pass.guard.is_some() {
            // It is usually rare, and then needn't wake the threads.
            let is_needed = AtomicBool::new(false);
            each_task(work, 1, |worker, _| {
                let is_reached = |group| {
                    catch_up(worker, group, &passes[..done]);
                    // SAFETY: the passes before it are done.
                    unsafe { worker.prepare(pass) }
                };
                is_needed.store((0..groups).any(is_reached), Relaxed);
            })?;
            if !is_needed.into_inner() {
                continue;
            }
        }
        // SAFETY: tasks have different elements, and lines of their own.
        each_task(work, groups * blocks, |worker, task| unsafe {
            let (group, block) = (task / blocks, task % blocks);
            catch_up(worker, group, &passes[..done]);
            if worker.prepare(pass) {
                worker.visit(pass, block * each..pieces.min((block + 1) * each));
                for total in &pass.totals {
                    let bytes = tiling.group(group).len() * total.dtype.size();
                    table
                        .line(first_line(total, group) + block)
                        .copy_from_nonoverlapping(worker.stack(*total).bottom, bytes);
                }
            }
        })?;
    }
    each_task(work, 1, |worker, _| {
        for group in 0..groups {
            catch_up(worker, group, passes);
            // SAFETY: the passes are done.
            unsafe { worker.finish() };
        }
    })
}
