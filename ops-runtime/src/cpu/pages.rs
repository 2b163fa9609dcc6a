//! Spares large results their page faults, which cost more than most ops do.

use crate::host::process::is_memory_counted;
use crate::tensor::memory::Address;
use std::alloc::{self, Layout};
use std::sync::{Mutex, MutexGuard};

/// From this size on, a buffer asks for huge pages.
const HUGE_BYTES: usize = 4 << 20;
/// From this size on, an allocator hands freed memory straight back to the system.
const KEPT_BYTES: usize = 8 << 20;
/// The most freed buffers that are kept.
const MOST_KEPT: usize = 4;
/// The most that they hold in all.
const MOST_KEPT_BYTES: usize = 1 << 30;
/// How often a thread tries for the kept buffers before it does without.
const TRIES: usize = 100;

/// A freed buffer, for the next result of its size. The system may take its pages at any time.
struct Kept(Address, Layout);

impl Drop for Kept {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and nothing else has it.
        unsafe { alloc::dealloc(self.0.0, self.1) }
    }
}

static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

/// Never waits for long, since in a forked child the lock's holder may be gone.
fn kept() -> Option<MutexGuard<'static, Vec<Kept>>> {
    (0..TRIES).find_map(|_| {
        KEPT.try_lock()
            .inspect_err(|_| std::thread::yield_now())
            .ok()
    })
}

/// Gives the kept buffers back, for when memory has run out.
#[cold]
pub(super) fn free_kept() {
    let buffers = kept().map(|mut kept| std::mem::take(&mut *kept));
    drop(buffers);
}

/// As `alloc` or `alloc_zeroed`.
///
/// # Safety
/// The size isn't zero.
#[inline]
pub(super) unsafe fn allocate(layout: Layout, zeroed: bool) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        let pointer = if layout.size() < HUGE_BYTES {
            fresh(layout, zeroed)
        } else {
            allocate_large(layout, zeroed)
        };
        if !pointer.is_null() {
            return pointer;
        }
        free_kept();
        fresh(layout, zeroed)
    }
}

#[inline]
unsafe fn fresh(layout: Layout, zeroed: bool) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        if zeroed {
            alloc::alloc_zeroed(layout)
        } else {
            alloc::alloc(layout)
        }
    }
}

unsafe fn allocate_large(layout: Layout, zeroed: bool) -> *mut u8 {
    if layout.size() >= KEPT_BYTES
        && let Some(pointer) = reuse(layout, zeroed)
    {
        return pointer;
    }
    // SAFETY: the caller's promise. The memory is then ours, and this advice changes nothing in it.
    unsafe {
        let pointer = fresh(layout, zeroed);
        if !pointer.is_null() {
            advise(pointer, layout.size(), Advice::Huge);
        }
        pointer
    }
}

/// Takes a kept buffer that fits. If none does, all are freed, so that they never add to a new peak.
fn reuse(layout: Layout, zeroed: bool) -> Option<*mut u8> {
    let mut kept = kept()?;
    match kept.iter().rposition(|kept| kept.1 == layout && !zeroed) {
        Some(position) => Some(std::mem::ManuallyDrop::new(kept.remove(position)).0.0),
        None => {
            kept.clear();
            None
        }
    }
}

/// As `dealloc`.
///
/// # Safety
/// The memory came from the global allocator with this layout, and is not used again.
#[inline]
pub(super) unsafe fn release(pointer: *mut u8, layout: Layout) {
    let buffer = Kept(Address(pointer), layout);
    if layout.size() >= KEPT_BYTES {
        keep(buffer);
    }
}

fn keep(buffer: Kept) {
    if is_memory_counted() {
        return free_kept();
    }
    let bytes = buffer.1.size();
    // SAFETY: the memory is ours, and whoever has it next writes it before reading it.
    let make_reclaimable = || unsafe { advise(buffer.0.0, bytes, Advice::Reclaimable) };
    if bytes <= MOST_KEPT_BYTES
        && make_reclaimable()
        && let Some(mut kept) = kept()
    {
        kept.push(buffer);
        let total = |kept: &[Kept]| kept.iter().map(|kept| kept.1.size()).sum::<usize>();
        while kept.len() > MOST_KEPT || total(&kept) > MOST_KEPT_BYTES {
            kept.remove(0);
        }
    }
}

enum Advice {
    Huge,
    /// Until a page is next written, the system may replace it with zeros.
    Reclaimable,
}

/// Advises the system of the whole pages in a buffer, and tells whether it listened.
#[cfg(target_os = "linux")]
unsafe fn advise(pointer: *mut u8, bytes: usize, advice: Advice) -> bool {
    let (advice, page) = match advice {
        // SAFETY: this only reads a setting.
        Advice::Huge => (
            libc::MADV_HUGEPAGE,
            unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize,
        ),
        // Whole huge pages, so that none is split.
        Advice::Reclaimable => (libc::MADV_FREE, 2 << 20),
    };
    let skipped = pointer.align_offset(page);
    let length = bytes.saturating_sub(skipped) / page * page;
    // SAFETY: the pages are within the caller's buffer.
    unsafe { libc::madvise(pointer.wrapping_add(skipped).cast(), length, advice) == 0 }
}

#[cfg(not(target_os = "linux"))]
unsafe fn advise(_: *mut u8, _: usize, _: Advice) -> bool {
    false
}
