//! Shares a call among the threads of the caller's rayon pool.

use crate::kernel::Description;
use crate::plan::Job;
use opsmith_lang::form::Form;
use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Below about this much work, in nanoseconds, waking threads costs more than they save.
const PARALLEL_WORK: u64 = 200_000;
/// The least work of a task: small enough to balance, and large enough to be worth taking.
pub(super) const TASK_WORK: u64 = 25_000;
/// Fewer, longer tasks keep each thread in pages of its own.
const TASKS_PER_THREAD: usize = 32;
/// How long the caller spins for the last tasks before it sleeps, which would be slower to end.
const PATIENCE: Duration = Duration::from_micros(100);

/// Roughly the nanoseconds that so many elements take.
#[inline]
pub(super) fn work(description: &Description, count: usize) -> u64 {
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

/// The most tasks that a job of so many tiles is worth. It doesn't depend on the number of threads.
pub(super) fn worthwhile_tasks(job: &Job, tiles: usize) -> usize {
    let work = work(job.description, job.count());
    if work < PARALLEL_WORK {
        1
    } else {
        (work / TASK_WORK).min(tiles as u64) as usize
    }
}

/// How many tasks to make for the threads that there are.
pub(super) fn tasks(job: &Job, tiles: usize) -> usize {
    match worthwhile_tasks(job, tiles) {
        1 => 1,
        most => most.min(TASKS_PER_THREAD * rayon::current_num_threads()),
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

type Run<'r> = dyn Fn(usize) + Sync + 'r;

/// Tasks that any thread may claim. It can outlive the call, but by then all are claimed.
struct Board {
    run: *const Run<'static>,
    tasks: usize,
    claimed: AtomicUsize,
    done: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    all_done: Condvar,
}

// SAFETY: `run` points to a closure that is `Sync`.
unsafe impl Send for Board {}
// SAFETY: as above.
unsafe impl Sync for Board {}

impl Board {
    fn work(&self) {
        loop {
            let task = self.claimed.fetch_add(1, Ordering::Relaxed);
            if task >= self.tasks {
                return;
            }
            // SAFETY: the caller keeps the closure until every task is done, and this one isn't.
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| unsafe { (*self.run)(task) })) {
                *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
            if self.done.fetch_add(1, Ordering::Release) + 1 == self.tasks {
                drop(self.panic.lock());
                self.all_done.notify_one();
            }
        }
    }

    /// Waits for every task, and gives a panic if there was one.
    fn wait(&self) -> Option<Box<dyn Any + Send>> {
        let is_pending = || self.done.load(Ordering::Acquire) < self.tasks;
        let start = Instant::now();
        while is_pending() && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        let panic = self.panic.lock().unwrap_or_else(PoisonError::into_inner);
        self.all_done
            .wait_while(panic, |_| is_pending())
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

/// Runs each task once. The caller works too, and then waits only for tasks that are running.
///
/// A rayon scope would deadlock a caller that holds a lock: it waits for helpers that may never
/// start, and meanwhile runs other jobs, which may want that lock.
pub(super) fn for_each(tasks: usize, run: &Run) {
    let helpers = if tasks > 1 {
        rayon::current_num_threads().min(tasks) - 1
    } else {
        0
    };
    if helpers == 0 {
        return (0..tasks).for_each(run);
    }
    let board = Arc::new(Board {
        // SAFETY: only the lifetime changes, and this function doesn't end before the tasks do.
        run: unsafe { std::mem::transmute::<*const Run, *const Run<'static>>(run) },
        tasks,
        claimed: AtomicUsize::new(0),
        done: AtomicUsize::new(0),
        panic: Mutex::new(None),
        all_done: Condvar::new(),
    });
    for board in std::iter::repeat_n(board.clone(), helpers) {
        rayon::spawn(move || board.work());
    }
    board.work();
    if let Some(panic) = board.wait() {
        resume_unwind(panic);
    }
}
