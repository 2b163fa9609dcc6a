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
