//! An allocator that counts while asked to. A timed call pays it only the load of a flag.

use serde::Serialize;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};

static COUNTING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

#[inline]
fn record(taken: usize, freed: usize) {
    if COUNTING.load(Relaxed) {
        let change = taken as isize - freed as isize;
        ALLOCATIONS.fetch_add(usize::from(taken > 0), Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: each method hands its arguments to the system's allocator, and returns its answer.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(layout.size(), 0);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(layout.size(), 0);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        record(size, layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record(0, layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What one call took from the heap, on all threads.
#[derive(Serialize)]
pub struct Heap {
    pub allocations: usize,
    /// The peak, less what dropping the call's result gives back.
    pub extra_bytes: isize,
}

pub fn measure<R>(call: impl FnOnce() -> R) -> Heap {
    ALLOCATIONS.store(0, Relaxed);
    LIVE.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    let result = std::hint::black_box(call());
    let with_result = LIVE.load(Relaxed);
    drop(result);
    COUNTING.store(false, Relaxed);
    Heap {
        allocations: ALLOCATIONS.load(Relaxed),
        extra_bytes: PEAK.load(Relaxed) - (with_result - LIVE.load(Relaxed)),
    }
}
