//! Host memory that can become a `Vec`, and be written through shared views of its parts.

use super::free_list::{FreeList, MOST_KEPT_BYTES};
use crate::call::memory::{Address, Uninit};
use crate::element::Element;
use crate::error::{Cause, Outcome};
use crate::host::process::is_memory_counted;
use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// From this size on, a buffer asks for huge pages.
const HUGE_BYTES: usize = 4 << 20;
/// From this size on, an allocator hands freed memory straight back to the system.
const KEPT_BYTES: usize = 8 << 20;

/// The system may take their pages at any time.
static FREED: FreeList<Block> = FreeList::new();

/// The parts of a `Vec<T>`.
pub struct Buffer<T> {
    address: Address,
    length: usize,
    capacity: usize,
    elements: PhantomData<T>,
}

#[cold]
fn exhausted<T: Element>(count: usize) -> Cause {
    Cause::Allocation {
        count,
        dtype: T::DTYPE,
        device: "the CPU".into(),
    }
}

/// An empty `Vec` with room for `count` elements.
pub(crate) fn try_vec<T: Element>(count: usize) -> Outcome<Vec<T>> {
    let mut elements = Vec::new();
    elements
        .try_reserve_exact(count)
        .or_else(|_| {
            FREED.clear();
            elements.try_reserve_exact(count)
        })
        .map_err(|_| exhausted::<T>(count))?;
    Ok(elements)
}

#[cfg(feature = "wgpu")]
pub(crate) fn as_bytes<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: no element type has padding.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

/// A `bool` is whether its byte isn't zero.
#[cfg(feature = "wgpu")]
pub(crate) fn from_bytes<T: Element>(bytes: &[u8]) -> Outcome<Vec<T>> {
    let count = bytes.len() / size_of::<T>();
    let mut elements = try_vec::<T>(count)?;
    if T::DTYPE == opsmith_lang::DType::Bool {
        let truth = |&byte: &u8| crate::element::convert::<bool, T>(byte != 0);
        elements.extend(bytes.iter().map(truth));
        return Ok(elements);
    }
    // SAFETY: the vector has room for these bytes, and any bits are a number.
    unsafe {
        let start = elements.as_mut_ptr().cast::<u8>();
        start.copy_from_nonoverlapping(bytes.as_ptr(), count * size_of::<T>());
        elements.set_len(count);
    }
    Ok(elements)
}

impl<T: Element> Buffer<T> {
    pub(crate) fn zeros(count: usize) -> Outcome<Self> {
        // SAFETY: all-zero bits are a valid element of every type.
        Ok(unsafe { Self::allocate(count, true)?.into_inner() })
    }

    #[inline(always)]
    pub(crate) fn allocate(count: usize, zeroed: bool) -> Outcome<Uninit<Self>> {
        if count == 0 {
            return Ok(Uninit::new(Vec::new().into()));
        }
        let layout = Layout::array::<T>(count).map_err(|_| exhausted::<T>(count))?;
        // SAFETY: the size isn't zero.
        let pointer = unsafe { allocate(layout, zeroed) };
        if pointer.is_null() {
            return Err(exhausted::<T>(count));
        }
        Ok(Uninit::new(Self {
            address: Address(pointer),
            length: count,
            capacity: count,
            elements: PhantomData,
        }))
    }

    #[inline]
    pub(crate) fn address(&self) -> Address {
        self.address
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[T] {
        // SAFETY: the buffer owns these elements, and writers borrow it exclusively.
        unsafe { std::slice::from_raw_parts(self.address.0.cast(), self.length) }
    }

    #[inline]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: the buffer owns these elements, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.address.0.cast(), self.length) }
    }

    #[inline]
    pub(crate) fn into_vec(self) -> Vec<T> {
        let this = ManuallyDrop::new(self);
        // SAFETY: these are a `Vec`'s parts, or were allocated as a `Vec` would have them.
        unsafe { Vec::from_raw_parts(this.address.0.cast(), this.length, this.capacity) }
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        let mut elements = ManuallyDrop::new(elements);
        Self {
            address: Address(elements.as_mut_ptr().cast()),
            length: elements.len(),
            capacity: elements.capacity(),
            elements: PhantomData,
        }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let (1.., Ok(layout)) = (self.capacity, Layout::array::<T>(self.capacity)) {
            // A `Vec` of this capacity is allocated with this layout.
            let block = Block(self.address, layout);
            if layout.size() >= KEPT_BYTES {
                keep(block);
            }
        }
    }
}

/// Owns memory that came from the global allocator with this layout.
struct Block(Address, Layout);

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and nothing else has it.
        unsafe { alloc::dealloc(self.0.0, self.1) }
    }
}

/// As `alloc` or `alloc_zeroed`.
///
/// # Safety
/// The size isn't zero.
#[inline]
unsafe fn allocate(layout: Layout, zeroed: bool) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        let pointer = match layout.size() {
            ..HUGE_BYTES => fresh(layout, zeroed),
            _ => allocate_large(layout, zeroed),
        };
        if !pointer.is_null() {
            return pointer;
        }
        FREED.clear();
        fresh(layout, zeroed)
    }
}

#[inline]
unsafe fn fresh(layout: Layout, zeroed: bool) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        match zeroed {
            true => alloc::alloc_zeroed(layout),
            false => alloc::alloc(layout),
        }
    }
}

unsafe fn allocate_large(layout: Layout, zeroed: bool) -> *mut u8 {
    if layout.size() >= KEPT_BYTES
        && let Some(block) = FREED.take(|kept| kept == layout && !zeroed)
    {
        return ManuallyDrop::new(block).0.0;
    }
    // SAFETY: the caller's promise.
    let pointer = unsafe { fresh(layout, zeroed) };
    if !pointer.is_null() {
        ManuallyDrop::new(Block(Address(pointer), layout)).advise(Advice::Huge);
    }
    pointer
}

fn keep(mut block: Block) {
    if is_memory_counted() {
        return FREED.clear();
    }
    let layout = block.1;
    if layout.size() <= MOST_KEPT_BYTES && block.advise(Advice::Reclaimable) {
        FREED.put(block, layout);
    }
}

enum Advice {
    Huge,
    /// Until a page is next written, the system may replace it with zeros.
    Reclaimable,
}

impl Block {
    /// Advises the system of the whole pages, and tells whether it listened.
    #[cfg(target_os = "linux")]
    fn advise(&mut self, advice: Advice) -> bool {
        // SAFETY: this only reads a setting.
        let page = || unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (advice, page) = match advice {
            Advice::Huge => (libc::MADV_HUGEPAGE, page()),
            // Whole huge pages, so that none is split.
            Advice::Reclaimable => (libc::MADV_FREE, 2 << 20),
        };
        let skipped = self.0.0.align_offset(page);
        let length = self.1.size().saturating_sub(skipped) / page * page;
        // SAFETY: the pages are within the block, and whoever has a freed one next writes it before reading it.
        unsafe { libc::madvise(self.0.0.wrapping_add(skipped).cast(), length, advice) == 0 }
    }

    #[cfg(not(target_os = "linux"))]
    fn advise(&mut self, _: Advice) -> bool {
        false
    }
}
