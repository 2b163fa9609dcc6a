//! Decides how many tasks a job is worth.

use crate::kernel::description::Description;
use opsmith_lang::ir::form::Form;
use std::ops::Range;

/// Below about this much work, in nanoseconds, waking threads costs more than they save.
const PARALLEL_WORK: u64 = 100_000;
/// The least work of a task: small enough to balance, and large enough to be worth taking.
pub(super) const TASK_WORK: u64 = 25_000;
/// Fewer, longer tasks keep each thread in pages of its own.
const TASKS_PER_THREAD: usize = 32;

/// Roughly the nanoseconds that so many elements take.
#[inline(always)]
pub(super) fn work(description: &Description, count: usize) -> u64 {
    // A gradient costs about as much again as its value.
    let passes = if description.form == Form::Value {
        1
    } else {
        2
    };
    let bytes: usize = description
        .inputs
        .iter()
        .chain(description.outputs)
        .map(|dtype| dtype.size())
        .sum();
    // An instruction and a byte of traffic each take about a hundredth of a nanosecond an element.
    let each = description
        .cost
        .saturating_mul(passes)
        .saturating_add(bytes as u64);
    (count as u64).saturating_mul(each) / 100
}

#[inline(always)]
pub(super) fn is_worth_sharing(work: u64) -> bool {
    work >= PARALLEL_WORK
}

/// How many tasks to make of so much work in so many tiles, for the threads that there are.
pub(super) fn tasks(work: u64, tiles: usize) -> usize {
    match (work / TASK_WORK).min(tiles as u64) as usize {
        _ if !is_worth_sharing(work) => 1,
        ..=1 => 1,
        most => most.min(TASKS_PER_THREAD * crate::host::pool::threads()),
    }
}

/// The items of one of several even shares.
pub(super) fn share(items: usize, task: usize, tasks: usize) -> Range<usize> {
    if tasks == 1 {
        return 0..items;
    }
    let start = |task: usize| task * (items / tasks) + task.min(items % tasks);
    start(task)..start(task + 1)
}
