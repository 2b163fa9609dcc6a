//! Runs a call's tasks on the caller and on helpers from its rayon pool.
//!
//! A rayon scope would deadlock a caller that holds a lock: it waits for helpers that may never
//! start, and meanwhile runs other jobs, which may want that lock.

use super::batch::{Board, PATIENCE, Run};
use crate::host::float_mode;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// How long a helper may stay for call after call. Whatever it was doing before waits meanwhile.
const LONGEST_STAY: Duration = Duration::from_millis(50);

thread_local! {
    static OWN_TEAM: Arc<Team> = Arc::new(Team::new());
    static IS_HELPING: Cell<bool> = const { Cell::new(false) };
}

/// One calling thread's helpers. They stay for its next call, which usually follows at once.
struct Team {
    caller: ThreadId,
    /// The number of calls so far. It changes only while the roster is locked.
    calls: AtomicUsize,
    roster: Mutex<Roster>,
}

#[derive(Default)]
struct Roster {
    board: Option<Arc<Board>>,
    /// Whether each seat has a helper, or one on its way.
    seats: Vec<bool>,
}

impl Team {
    fn new() -> Self {
        Self {
            caller: thread::current().id(),
            calls: AtomicUsize::new(0),
            roster: Mutex::default(),
        }
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows a board to the helpers, and sends for those that are missing.
    fn post(self: &Arc<Self>, board: Arc<Board>, helpers: usize) {
        let mut roster = self.roster();
        roster.board = Some(board);
        self.calls.fetch_add(1, Ordering::Relaxed);
        let seats = roster.seats.len().max(helpers);
        roster.seats.resize(seats, false);
        for seat in 0..helpers {
            if !std::mem::replace(&mut roster.seats[seat], true) {
                let team = self.clone();
                rayon::spawn(move || team.help(seat));
            }
        }
    }

    fn help(&self, seat: usize) {
        // A thread gets here again, or to its own team, only by running the pool's jobs.
        let was_helping = IS_HELPING.replace(true);
        let may_stay = !was_helping && thread::current().id() != self.caller;
        let (arrival, mut seen) = (Instant::now(), 0);
        loop {
            let mut roster = self.roster();
            let calls = self.calls.load(Ordering::Relaxed);
            let board = roster.board.clone().filter(|_| calls != seen);
            let stays = may_stay && board.is_some() && arrival.elapsed() < LONGEST_STAY;
            roster.seats[seat] = stays;
            drop(roster);
            seen = calls;
            board.inspect(|board| float_mode::with_standard(|| board.work(1 + seat)));
            if !stays {
                return IS_HELPING.set(was_helping);
            }
            self.await_call(seen);
        }
    }

    /// Waits a little for another call, and meanwhile runs the pool's jobs, as an idle thread would.
    fn await_call(&self, seen: usize) {
        let start = Instant::now();
        while self.calls.load(Ordering::Relaxed) == seen && start.elapsed() < PATIENCE {
            rayon::yield_now();
            thread::yield_now();
        }
    }
}

/// Runs each task once. The caller works too, and then waits only for tasks that are running.
pub(super) fn for_each(tasks: usize, run: &Run) {
    let threads = if tasks > 1 {
        crate::host::pool::threads().min(tasks)
    } else {
        1
    };
    if threads == 1 {
        return (0..tasks).for_each(run);
    }
    // SAFETY: this function waits for the board, and nothing before that unwinds.
    let board = Arc::new(unsafe { Board::new(run, tasks, threads) });
    // A thread that is ending has no team, and works alone.
    let _ = OWN_TEAM.try_with(|team| team.post(board.clone(), threads - 1));
    board.work(0);
    if let Some(panic) = board.wait() {
        std::panic::resume_unwind(panic);
    }
}
