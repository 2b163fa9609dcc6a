//! Memory in which a stray access is fatal: between pages that can't be touched, and with gaps
//! that valgrind is told to watch.

use std::ops::Range;

/// An anonymous mapping, which can't be touched until parts of it are opened.
pub struct Mapping {
    start: *mut u8,
    bytes: usize,
}

pub fn page_bytes() -> usize {
    // SAFETY: this only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Mapping {
    pub fn new(bytes: usize) -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping disturbs no other.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED);
        Self {
            start: start.cast(),
            bytes,
        }
    }

    /// Lets whole pages be read and written, and gives the first of their bytes.
    pub fn open(&self, bytes: Range<usize>) -> *mut u8 {
        assert!(bytes.end <= self.bytes);
        let first = self.start.wrapping_add(bytes.start);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the pages are this mapping's.
        let status = unsafe { libc::mprotect(first.cast(), bytes.len(), access) };
        assert_eq!(status, 0);
        first
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it.
        unsafe { libc::munmap(self.start.cast(), self.bytes) };
    }
}

/// The side of a buffer that touches a guard page.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Start,
    End,
}

/// Open pages, with a guard page on each side.
pub struct Fenced {
    _mapping: Mapping,
    open: Range<*mut u8>,
}

impl Fenced {
    pub fn new(bytes: usize) -> Self {
        let page = page_bytes();
        let bytes = bytes.next_multiple_of(page);
        let mapping = Mapping::new(bytes + 2 * page);
        let first = mapping.open(page..page + bytes);
        Self {
            _mapping: mapping,
            open: first..first.wrapping_add(bytes),
        }
    }

    /// So many copies of `filler`, against one of the guard pages.
    pub fn buffer<T: Copy>(&mut self, length: usize, filler: T, edge: Edge) -> &mut [T] {
        let (start, end) = (self.open.start.cast::<T>(), self.open.end.cast::<T>());
        assert!(length * size_of::<T>() <= end.addr() - start.addr());
        let first = match edge {
            Edge::Start => start,
            Edge::End => end.wrapping_sub(length),
        };
        // SAFETY: the elements are in the open pages, and are written before they are borrowed.
        unsafe {
            (0..length).for_each(|place| first.add(place).write(filler));
            std::slice::from_raw_parts_mut(first, length)
        }
    }
}

/// While it lives, valgrind reports any access to a buffer's gaps, or just outside it.
pub struct Watch(Range<usize>);

impl Watch {
    /// Lets only the elements at `places` be touched, in a buffer from [`Fenced::buffer`].
    pub fn all_but<T>(buffer: &[T], places: &[usize]) -> Self {
        const MARGIN: usize = 256;
        let (ends, page) = (buffer.as_ptr_range(), page_bytes());
        let (start, end) = (ends.start.addr(), ends.end.addr());
        // Only within the open pages.
        let watched =
            start - MARGIN.min(start % page)..end.next_multiple_of(page).min(end + MARGIN);
        if valgrind(IS_RUNNING, 0..0) != 0 {
            valgrind(FORBID, watched.clone());
            for first in places.iter().map(|place| start + place * size_of::<T>()) {
                valgrind(ALLOW, first..first + size_of::<T>());
            }
        }
        Self(watched)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        valgrind(ALLOW, self.0.clone());
    }
}

// `RUNNING_ON_VALGRIND`, `VALGRIND_MAKE_MEM_NOACCESS` and `VALGRIND_MAKE_MEM_DEFINED`.
const IS_RUNNING: usize = 0x1001;
const FORBID: usize = 0x4d43_0000;
const ALLOW: usize = 0x4d43_0002;

/// Makes a client request. Without valgrind it does nothing, and gives 0.
#[cfg(target_arch = "x86_64")]
fn valgrind(request: usize, bytes: Range<usize>) -> usize {
    let (words, mut answer) = ([request, bytes.start, bytes.len(), 0, 0, 0], 0);
    // SAFETY: the rotations add up to two full turns, so only valgrind sees anything in this.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") answer,
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn valgrind(_: usize, _: Range<usize>) -> usize {
    0
}
