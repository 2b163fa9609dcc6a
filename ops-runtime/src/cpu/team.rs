//! Runs a call's tasks on the caller and on the threads of its rayon pool.

use super::threads::share;
use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread stays awake for more to do. Waking one takes about as long.
const PATIENCE: Duration = Duration::from_micros(100);
/// How long a thread may go on helping call after call. Whatever it was doing before waits meanwhile.
const LONGEST_STAY: Duration = Duration::from_millis(20);

thread_local! {
    /// While the thread lingers, when it last helped.
    static LAST_HELPED: Cell<Option<Instant>> = const { Cell::new(None) };
}

type Run<'r> = dyn Fn(usize) + Sync + 'r;

/// The next task of one thread's share, in a cache line of its own.
#[repr(align(64))]
struct Queue(AtomicUsize);

/// Tasks that any thread may claim. It can outlive the call, but by then all are claimed.
struct Board {
    run: *const Run<'static>,
    tasks: usize,
    queues: Vec<Queue>,
    done: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    all_done: Condvar,
}

// SAFETY: `run` points to a closure that is `Sync`.
unsafe impl Send for Board {}
// SAFETY: as above.
unsafe impl Sync for Board {}

impl Board {
    /// Runs one share, and then what is left of the others. Starting from the same one in each call,
    /// a thread finds its elements in its own caches.
    fn work(&self, home: usize) {
        let count = self.queues.len();
        for queue in (home..home + count).map(|queue| queue % count) {
            let end = share(self.tasks, queue, count).end;
            let claims =
                std::iter::repeat_with(|| self.queues[queue].0.fetch_add(1, Ordering::Relaxed));
            claims
                .take_while(|&task| task < end)
                .for_each(|task| self.run(task));
        }
    }

    fn run(&self, claimed: usize) {
        // SAFETY: the caller keeps the closure until every task is done, and this one isn't.
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| unsafe { (*self.run)(claimed) })) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
        if self.done.fetch_add(1, Ordering::Release) + 1 == self.tasks {
            drop(self.panic.lock());
            self.all_done.notify_one();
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

/// Keeps a pool's thread awake for the next call, which usually follows at once. It runs the pool's
/// jobs meanwhile, as it would if it were idle.
fn linger() {
    let start = Instant::now();
    if LAST_HELPED.replace(Some(start)).is_some() {
        return;
    }
    while LAST_HELPED
        .get()
        .is_some_and(|last| last.elapsed() < PATIENCE && last - start < LONGEST_STAY)
    {
        rayon::yield_now();
        std::thread::yield_now();
    }
    LAST_HELPED.set(None);
}

/// Runs each task once. The caller works too, and then waits only for tasks that are running.
///
/// A rayon scope would deadlock a caller that holds a lock: it waits for helpers that may never
/// start, and meanwhile runs other jobs, which may want that lock.
pub(super) fn for_each(tasks: usize, run: &Run) {
    let threads = if tasks > 1 {
        rayon::current_num_threads().min(tasks)
    } else {
        1
    };
    if threads == 1 {
        return (0..tasks).for_each(run);
    }
    let board = Arc::new(Board {
        // SAFETY: only the lifetime changes, and this function doesn't end before the tasks do.
        run: unsafe { std::mem::transmute::<*const Run, *const Run<'static>>(run) },
        tasks,
        queues: (0..threads)
            .map(|queue| Queue(share(tasks, queue, threads).start.into()))
            .collect(),
        done: AtomicUsize::new(0),
        panic: Mutex::new(None),
        all_done: Condvar::new(),
    });
    for board in std::iter::repeat_n(board.clone(), threads - 1) {
        rayon::spawn(move || {
            board.work(1 + rayon::current_thread_index().unwrap_or(0) % (threads - 1));
            linger();
        });
    }
    board.work(0);
    if let Some(panic) = board.wait() {
        resume_unwind(panic);
    }
}
