//! Keeps a few freed blocks, to spare large results their page faults, which cost more than most ops do.

use std::alloc::Layout;
use std::sync::{Mutex, MutexGuard};

/// The most blocks that are kept: the temporaries of a short chain of ops.
const MOST_KEPT: usize = 4;
/// The most that they hold in all.
pub(super) const MOST_KEPT_BYTES: usize = 1 << 30;
/// How often a thread tries for the list before it does without.
const TRIES: usize = 100;

/// Blocks with their layouts, oldest first. Dropping one frees it.
pub(super) struct FreeList<B>(Mutex<Vec<(B, Layout)>>);

impl<B> FreeList<B> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Never waits for long, since in a forked child the lock's holder may be gone.
    fn lock(&self) -> Option<MutexGuard<'_, Vec<(B, Layout)>>> {
        let attempt = |_| self.0.try_lock().inspect_err(|_| std::thread::yield_now());
        (0..TRIES).map(attempt).find_map(Result::ok)
    }

    #[cold]
    pub fn clear(&self) {
        let blocks = self.lock().map(|mut kept| std::mem::take(&mut *kept));
        drop(blocks);
    }

    /// Takes a block that fits. If none does, all are freed, so that they never add to a new peak.
    pub fn take(&self, fits: impl Fn(Layout) -> bool) -> Option<B> {
        let mut kept = self.lock()?;
        let position = kept.iter().rposition(|kept| fits(kept.1));
        if position.is_none() {
            kept.clear();
        }
        Some(kept.remove(position?).0)
    }

    pub fn put(&self, block: B, layout: Layout) {
        let Some(mut kept) = self.lock() else { return };
        kept.push((block, layout));
        let total = |kept: &[(B, Layout)]| kept.iter().map(|kept| kept.1.size()).sum::<usize>();
        while kept.len() > MOST_KEPT || total(&kept) > MOST_KEPT_BYTES {
            kept.remove(0);
        }
    }
}
