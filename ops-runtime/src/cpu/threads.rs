//! Shares a call among the threads of the caller's rayon pool.

use crate::plan::Job;
use opsmith_lang::form::Form;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Below about this much work, in nanoseconds, waking threads costs more than they save.
const PARALLEL_WORK: u64 = 200_000;
/// The work of one task: small enough to balance, and large enough to be worth taking.
const TASK_WORK: u64 = 50_000;

/// How many tasks a job of so many tiles is worth. It doesn't depend on the number of threads.
pub(super) fn tasks(job: &Job, tiles: usize) -> usize {
    let description = job.description;
    let passes = if description.form == Form::Value {
        1
    } else {
        1 + description.outputs.len() as u64
    };
    let bytes = description
        .inputs
        .iter()
        .chain(description.outputs)
        .map(|dtype| dtype.size() as u64)
        .sum::<u64>();
    // An instruction and a byte of traffic each take about a hundredth of a nanosecond an element.
    let work = (job.count() as u64).saturating_mul(
        description
            .cost
            .saturating_mul(passes)
            .saturating_add(bytes),
    ) / 100;
    if work < PARALLEL_WORK {
        1
    } else {
        (work / TASK_WORK).min(tiles as u64) as usize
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

/// Runs each task once. The caller works too, so a busy pool delays nothing that it can do itself.
pub(super) fn for_each(tasks: usize, run: &(dyn Fn(usize) + Sync)) {
    let helpers = if tasks > 1 {
        rayon::current_num_threads().min(tasks) - 1
    } else {
        0
    };
    if helpers == 0 {
        return (0..tasks).for_each(run);
    }
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&task| task < tasks)
            .for_each(run)
    };
    rayon::in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| work()));
        work();
    });
}
