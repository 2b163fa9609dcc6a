//! The tasks of one call, for its threads to claim.

use super::threads::share;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread spins for more to do before it sleeps. Waking one takes about as long.
pub(super) const SPIN_LIMIT: Duration = Duration::from_micros(100);

pub(super) type TaskFn<'r> = dyn Fn(usize) + Sync + 'r;

/// The next task of one thread's share, in a cache line of its own.
#[repr(align(64))]
struct Queue(AtomicUsize);

/// Tasks that any thread may claim. It can outlive the call, but by then all are claimed.
pub(super) struct Batch {
    run: *const TaskFn<'static>,
    tasks: usize,
    queues: Vec<Queue>,
    done: AtomicUsize,
    ending: Mutex<Ending>,
    all_done: Condvar,
}

#[derive(Default)]
struct Ending {
    panic: Option<Box<dyn Any + Send>>,
    /// Whether the caller may be asleep. Waking it is a system call, even if it isn't.
    is_awaited: bool,
}

// SAFETY: `run` points to a closure that is `Sync`.
unsafe impl Send for Batch {}
// SAFETY: as above.
unsafe impl Sync for Batch {}

impl Batch {
    /// Runs each task once, on this thread and on any that `publish` shows the batch to.
    pub fn scope(run: &TaskFn, tasks: usize, threads: usize, publish: impl FnOnce(&Arc<Self>)) {
        let queue = |thread| Queue(share(tasks, thread, threads).start.into());
        let batch = Arc::new(Self {
            // SAFETY: only the lifetime changes. This function can't end, even by a panic, before every task has.
            run: unsafe { std::mem::transmute::<*const TaskFn, *const TaskFn<'static>>(run) },
            tasks,
            queues: (0..threads).map(queue).collect(),
            done: AtomicUsize::new(0),
            ending: Mutex::default(),
            all_done: Condvar::new(),
        });
        let published = catch_unwind(AssertUnwindSafe(|| publish(&batch)));
        batch.work(0);
        if let Some(panic) = batch.wait().or(published.err()) {
            resume_unwind(panic);
        }
    }

    /// Runs one share, and then what is left of the others. Starting from the same one in each call,
    /// a thread finds its elements in its own caches.
    pub fn work(&self, own: usize) {
        let count = self.queues.len();
        for queue in (own..own + count).map(|queue| queue % count) {
            let end = share(self.tasks, queue, count).end;
            let claims =
                std::iter::repeat_with(|| self.queues[queue].0.fetch_add(1, Ordering::Relaxed));
            claims
                .take_while(|&task| task < end)
                .for_each(|task| self.run(task));
        }
    }

    fn run(&self, claimed: usize) {
        // SAFETY: `scope` keeps the closure until every task is done, and this one isn't.
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| unsafe { (*self.run)(claimed) })) {
            self.ending().panic = Some(panic);
        }
        if self.done.fetch_add(1, Ordering::Release) + 1 == self.tasks && self.ending().is_awaited {
            self.all_done.notify_one();
        }
    }

    /// Waits for every task, and gives a panic if there was one.
    fn wait(&self) -> Option<Box<dyn Any + Send>> {
        let is_pending = || self.done.load(Ordering::Acquire) < self.tasks;
        let start = Instant::now();
        while is_pending() && start.elapsed() < SPIN_LIMIT {
            std::hint::spin_loop();
        }
        let mut ending = self.ending();
        ending.is_awaited = is_pending();
        let ended = self.all_done.wait_while(ending, |_| is_pending());
        ended.unwrap_or_else(PoisonError::into_inner).panic.take()
    }

    fn ending(&self) -> MutexGuard<'_, Ending> {
        self.ending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
