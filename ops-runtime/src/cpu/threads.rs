//! Decides how many tasks a job is worth.

use super::batch::SPIN_LIMIT;
use crate::host::pool;
use crate::kernel::description::Description;
use opsmith_lang::ir::form::Form;
use std::cell::Cell;
use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

/// Below about this much work, in nanoseconds, waking threads costs more than they save.
const WAKING_WORK: u64 = 100_000;
/// Below this, so does handing it to threads that are awake.
const LEAST_SHARED_WORK: u64 = 8_000;
/// The work of a task: small enough to balance, and large enough to be worth taking.
const TASK_WORK: RangeInclusive<u64> = 2_000..=25_000;
/// Within that range, a job has this many.
const TASKS_PER_JOB: u64 = 16;
/// Fewer, longer tasks keep each thread in pages of its own.
const TASKS_PER_THREAD: usize = 32;
/// Jobs are a series if their estimated work is at least one part in this many of the time.
const SPARSEST_SERIES: u64 = 4;

/// Jobs that follow each other closely. Threads stay awake between them, so they are woken only once.
#[derive(Clone, Copy)]
struct Series {
    work: u64,
    /// A job that starts later begins another.
    end: Instant,
}

thread_local! {
    static SERIES: Cell<Option<Series>> = const { Cell::new(None) };
}

impl Series {
    /// The one that a job joins or begins.
    fn with(last: Option<Self>, work: u64, start: Instant) -> Self {
        let earlier = last
            .filter(|last| start < last.end)
            .map_or(0, |last| last.work);
        // A longer job may take far less than its estimate, and its threads then sleep.
        let span = Duration::from_nanos(SPARSEST_SERIES * work.min(WAKING_WORK));
        Self {
            work: earlier.saturating_add(work),
            end: start + span.min(2 * SPIN_LIMIT),
        }
    }
}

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
pub(super) fn may_be_shared(work: u64) -> bool {
    // Bare WebAssembly has no clock, and panics if it is asked.
    work >= LEAST_SHARED_WORK && !cfg!(all(target_family = "wasm", target_os = "unknown"))
}

/// How a job is shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Division {
    pub tasks: usize,
    /// Those of the pool, or 1.
    pub threads: usize,
}

impl Division {
    const WHOLE: Self = Self {
        tasks: 1,
        threads: 1,
    };

    /// For a job that starts now.
    #[inline]
    pub fn of(work: u64) -> Self {
        match may_be_shared(work) {
            true => Self::in_series(work),
            false => Self::WHOLE,
        }
    }

    fn in_series(work: u64) -> Self {
        let series = Series::with(SERIES.get(), work, Instant::now());
        SERIES.set(Some(series));
        let Some(threads @ 2..) = (series.work >= WAKING_WORK).then(pool::threads) else {
            return Self::WHOLE;
        };
        let each = (work / TASKS_PER_JOB).clamp(*TASK_WORK.start(), *TASK_WORK.end());
        let tasks = (work / each).min((TASKS_PER_THREAD * threads) as u64) as usize;
        Self { tasks, threads }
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

#[test]
fn only_jobs_that_follow_closely_add_up() {
    let start = Instant::now();
    let total = |work: u64, microseconds_apart: u64| {
        let starts = (0..20).map(|job| start + Duration::from_micros(job * microseconds_apart));
        let series = starts.fold(None, |last, start| Some(Series::with(last, work, start)));
        series.unwrap().work
    };
    assert_eq!(total(10_000, 15), 200_000);
    assert_eq!(total(10_000, 41), 10_000);
    assert_eq!(total(90_000, 150), 1_800_000);
    assert_eq!(total(90_000, 250), 90_000);
    assert_eq!(total(u64::MAX, 1), u64::MAX);
}
