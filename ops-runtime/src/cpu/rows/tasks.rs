//! Shares a stage among threads: by groups of rows, or, where there are few, by blocks of each row.

use super::bytecode::{Bytecode, Pass, Setting, Total};
use super::compile::compile;
use super::partials::{Lines, Stack};
use super::tiling::{Piece, Tiling};
use super::transfer::Strided;
use super::worker::{Work, Worker};
use crate::call::plan::{Planned, Source};
use crate::call::row_plan::{RowJob, RowPlan};
use crate::cpu::buffer::Buffer;
use crate::cpu::isa::Isa;
use crate::cpu::tables::with_tables;
use crate::cpu::{Cpu, threads, workers};
use crate::error::Outcome;
use crate::host::pool;
use crate::kernel::stage::Stage;
use crate::lanes::Stream;
use opsmith_lang::middle::rows::Store;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    let (groups, pieces) = (tiling.groups(), tiling.pieces_in_row);
    let outputs = &job.stage.program.outputs;
    if outputs
        .iter()
        .any(|output| output.store == Store::ColumnSum)
    {
        let fewest = FEWEST_SUMMED_ROWS.div_ceil(tiling.group);
        let each = groups.div_ceil(tasks).max(fewest).next_power_of_two();
        let pushes = each.min(groups).max(groups.div_ceil(each));
        return with_work(job, tiling, pushes, |work| with_columns(work, each));
    }
    if threads > 1 && groups < tasks && pieces > 1 && !tiling.keeps {
        let each = pieces.div_ceil(tasks.div_ceil(groups)).next_power_of_two();
        return with_work(job, tiling, 0, |work| by_blocks(work, each));
    }
    let tasks = tasks.min(groups);
    with_work(job, tiling, 0, |work| {
        // SAFETY: tasks have different rows.
        each_task(work, tasks, |worker, task| unsafe {
            threads::share(groups, task, tasks).for_each(|group| whole_group(worker, work, group))
        })
    })
}

fn with_work(
    job: &RowJob,
    tiling: Tiling,
    column_pieces: usize,
    run: impl FnOnce(&Work) -> Outcome<()>,
) -> Outcome<()> {
    let isa = Isa::current()?;
    let operands: Vec<_> = job
        .operands
        .iter()
        .map(|planned| Strided::new(job, planned))
        .collect();
    let (inputs, outputs) = job.operands.split_at(job.stage.program.inputs.len());
    let address = |source: Source| match source {
        Source::Memory(address, _) => Some(address.0),
        _ => None,
    };
    let is_updated = |output: &Planned| {
        inputs
            .iter()
            .any(|input| address(input.source) == address(output.source))
    };
    let setting = Setting {
        isa: isa.get(),
        tiling,
        inputs: operands[..inputs.len()]
            .iter()
            .map(|input| input.varies)
            .collect(),
        is_in_place: outputs.iter().any(is_updated),
        column_pieces,
    };
    run(&Work {
        isa,
        job,
        operands,
        code: &bytecode(job.stage, setting),
    })
}

/// Compiling takes longer than a small call does, and the next call of a stage is usually like the last.
fn bytecode(stage: &'static Stage, setting: Setting) -> Rc<Bytecode> {
    thread_local! {
        static LATEST: RefCell<BTreeMap<*const Stage, Rc<Bytecode>>> = const { RefCell::new(BTreeMap::new()) };
    }
    let key = std::ptr::from_ref(stage);
    let latest = LATEST.try_with(|latest| latest.borrow().get(&key).cloned());
    let latest = latest.ok().flatten().filter(|code| code.setting == setting);
    latest.unwrap_or_else(|| {
        let code = Rc::new(compile(stage, setting));
        let _ = LATEST.try_with(|latest| latest.borrow_mut().insert(key, code.clone()));
        code
    })
}

/// Gives each task a worker.
fn each_task(work: &Work, tasks: usize, run: impl Fn(&mut Worker, usize) + Sync) -> Outcome<()> {
    let failure = OnceLock::new();
    // SAFETY: all work is that of a plan's job.
    workers::for_each(tasks, &|task| unsafe {
        with_tables(work.job.tables, || match Worker::new(work) {
            Ok(mut worker) => run(&mut worker, task),
            Err(cause) => drop(failure.set(cause)),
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
