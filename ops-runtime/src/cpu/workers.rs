//! Runs a call's tasks on the caller and on workers from its rayon pool.
//!
//! A rayon scope would deadlock a caller that holds a lock: it waits for workers that may never
//! start, and meanwhile runs other jobs, which may want that lock.

use super::batch::{Batch, SPIN_LIMIT, TaskFn};
use crate::host::float_mode;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// How long a worker may stay for call after call. Whatever it was doing before waits meanwhile.
const LONGEST_STAY: Duration = Duration::from_millis(50);
/// A few microseconds' worth. A worker that is yielding misses the start of a call.
const POLLS_PER_YIELD: usize = 128;

thread_local! {
    static OWN_WORKERS: Arc<Workers> = Arc::new(Workers {
        caller: thread::current().id(),
        calls: AtomicUsize::new(0),
        state: Mutex::default(),
    });
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// One calling thread's workers. They stay for its next call, which usually follows at once.
struct Workers {
    caller: ThreadId,
    /// The number of calls so far. It changes only while the state is locked.
    calls: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    batch: Option<Arc<Batch>>,
    /// Whether each worker is running, or queued to.
    is_spawned: Vec<bool>,
}

impl Workers {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows a batch to so many workers, and spawns those that are missing.
    fn publish(self: &Arc<Self>, batch: &Arc<Batch>, count: usize) {
        let mut state = self.state();
        state.batch = Some(batch.clone());
        self.calls.fetch_add(1, Ordering::Relaxed);
        let known = state.is_spawned.len().max(count);
        state.is_spawned.resize(known, false);
        for worker in 0..count {
            if !std::mem::replace(&mut state.is_spawned[worker], true) {
                let workers = self.clone();
                rayon::spawn(move || workers.work(worker));
            }
        }
    }

    fn work(&self, worker: usize) {
        // A thread gets here again, or works for itself, only by running the pool's jobs.
        let was_worker = IS_WORKER.replace(true);
        let may_stay = !was_worker && thread::current().id() != self.caller;
        let start = Instant::now();
        let mut seen = 0;
        loop {
            let mut state = self.state();
            let calls = self.calls.load(Ordering::Relaxed);
            let batch = state.batch.clone().filter(|_| calls != seen);
            let stays = may_stay && batch.is_some() && start.elapsed() < LONGEST_STAY;
            state.is_spawned[worker] = stays;
            drop(state);
            seen = calls;
            batch.inspect(|batch| float_mode::with_standard(|| batch.work(1 + worker)));
            if !stays {
                return IS_WORKER.set(was_worker);
            }
            self.await_call(seen);
        }
    }

    /// Waits a little for another call, and meanwhile runs the pool's jobs, as an idle thread would.
    fn await_call(&self, seen: usize) {
        let start = Instant::now();
        for poll in 1_usize.. {
            if self.calls.load(Ordering::Relaxed) != seen {
                return;
            }
            std::hint::spin_loop();
            if poll.is_multiple_of(POLLS_PER_YIELD) {
                if start.elapsed() >= SPIN_LIMIT {
                    return;
                }
                rayon::yield_now();
                thread::yield_now();
            }
        }
    }
}

/// Runs each task once, on at most so many `threads`. The caller works too, and then waits only for tasks that are running.
#[inline]
pub(super) fn for_each(tasks: usize, threads: usize, run: &TaskFn) {
    match threads.min(tasks) {
        ..=1 => (0..tasks).for_each(run),
        threads => Batch::scope(run, tasks, threads, |batch| {
            // A thread that is ending has no workers, and works alone.
            let _ = OWN_WORKERS.try_with(|workers| workers.publish(batch, threads - 1));
        }),
    }
}
