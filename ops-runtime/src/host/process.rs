//! What the system says of this process: whether it was forked, its limits and its user.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The first process to start some threads or open a device. A forked child has none of those
/// threads, and any lock that one of them held stays locked for ever.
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

/// Whether memory counts against a limit even while the system may take it. Keeping any could then
/// fail an allocation of the user's.
#[cfg(target_os = "linux")]
pub(crate) fn is_memory_counted() -> bool {
    let is_limited = |resource| {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: this only fills in `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur != libc::RLIM_INFINITY
    };
    let overcommit = || std::fs::read("/proc/sys/vm/overcommit_memory");
    is_limited(libc::RLIMIT_AS)
        || is_limited(libc::RLIMIT_DATA)
        || overcommit().is_ok_and(|setting| setting.starts_with(b"2"))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_memory_counted() -> bool {
    true
}

#[cfg(all(feature = "cuda", target_os = "linux"))]
pub(crate) fn effective_user() -> u32 {
    // SAFETY: this only reads a setting.
    unsafe { libc::geteuid() }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use crate::host::pool::threads;

    fn in_a_pool<R: Send>(size: usize, body: impl FnOnce() -> R + Send) -> R {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(size).build();
        pool.unwrap().install(body)
    }

    #[test]
    fn a_child_has_only_the_pools_that_it_starts() {
        let status = in_a_pool(2, || {
            assert_eq!(threads(), 2);
            let mut status = 0;
            // SAFETY: the child leaves without returning to the test.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(10);
                    let own = std::thread::spawn(|| in_a_pool(3, threads)).join();
                    libc::_exit((10 * threads() + own.unwrap_or(0)) as i32);
                }
                libc::waitpid(child, &mut status, 0);
            }
            status
        });
        assert_eq!(libc::WEXITSTATUS(status), 13);
    }
}
