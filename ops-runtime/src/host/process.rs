//! Tells a forked child from the process that started some threads or opened a device.
//!
//! The child has none of those threads, and any lock that one of them held stays locked for ever.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The first process to use something.
pub(crate) struct Owner(AtomicU32);

impl Owner {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Whether that is this process, which it becomes if there is none yet.
    pub fn is_this_process(&self) -> bool {
        // It has no processes, and panics if it is asked.
        if cfg!(target_family = "wasm") {
            return true;
        }
        let this = std::process::id();
        let claim = || self.0.compare_exchange(0, this, Relaxed, Relaxed);
        self.0.load(Relaxed) == this || claim().err().is_none_or(|owner| owner == this)
    }

    /// For a device, whose driver doesn't outlive a fork either.
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    pub fn refuse_child(&self) -> crate::error::Outcome<()> {
        match self.is_this_process() {
            true => Ok(()),
            false => Err(crate::error::Cause::Forked),
        }
    }
}

/// Whether this thread of a forked child is known to be its own, and not the one that forked it.
pub(crate) fn began_after_fork() -> bool {
    // Linux's link is `PROCESS/task/THREAD`, and a child's first thread has the process's number.
    let link = std::fs::read_link("/proc/thread-self");
    link.is_ok_and(|link| link.iter().next() != link.file_name())
}
