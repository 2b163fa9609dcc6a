//! Whether there is a rayon pool to share a call with.

use crate::host::process::{self, Owner};
use std::error::Error;
use std::sync::OnceLock;

static OWNER: Owner = Owner::new();
static HAS_GLOBAL_POOL: OnceLock<bool> = OnceLock::new();

/// The threads of the caller's pool. It is 1 where a fork has left them behind, or none can be started.
pub(crate) fn threads() -> usize {
    let is_in_pool = rayon::current_thread_index().is_some();
    let has_pool = if OWNER.is_this_process() {
        is_in_pool || *HAS_GLOBAL_POOL.get_or_init(start)
    } else {
        is_in_pool && process::began_after_fork()
    };
    if has_pool {
        rayon::current_num_threads()
    } else {
        1
    }
}

/// Starts the global pool as its first use would, but without that use's panic if it can't.
fn start() -> bool {
    match rayon::ThreadPoolBuilder::new().build_global() {
        Ok(()) => true,
        Err(refusal) if refusal.source().is_some() => false,
        // Someone has tried already, and only a panic tells that they failed.
        Err(_) => std::panic::catch_unwind(rayon::current_num_threads).is_ok(),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::threads;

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
