//! The memory of the tables that the code on this thread may read.
//!
//! Lanes hold only a handle, which is a place in a list that is lent for a while. So no number leads to other memory.

use crate::element::Element;
use opsmith_lang::DType;
use std::cell::Cell;
use std::marker::PhantomData;
use std::{ptr, slice};

thread_local! {
    static LENT: Cell<*const [HostTable<'static>]> = const { Cell::new(&[]) };
}

/// What a slice must hold to be a table. It has the layout of its dtype's element type.
pub(crate) trait TableItem {
    const STORED: DType;
}

impl<T: Element> TableItem for T {
    const STORED: DType = T::DTYPE;
}

impl TableItem for usize {
    const STORED: DType = match Self::BITS {
        64 => DType::U64,
        32 => DType::U32,
        _ => DType::U16,
    };
}

impl TableItem for isize {
    const STORED: DType = match Self::BITS {
        64 => DType::I64,
        32 => DType::I32,
        _ => DType::I16,
    };
}

/// A borrowed slice, with its type left to run time.
#[derive(Clone, Copy)]
pub struct HostTable<'a> {
    first: *const u8,
    length: usize,
    dtype: DType,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> HostTable<'a> {
    #[inline]
    pub fn new<T: TableItem>(items: &'a [T]) -> Self {
        // SAFETY: they are a borrowed slice of that dtype.
        unsafe { Self::from_raw_parts(items.as_ptr().cast(), items.len(), T::STORED) }
    }

    /// # Safety
    /// So many aligned elements of the dtype start at `first`, and nothing writes or frees them during `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw_parts(first: *const u8, length: usize, dtype: DType) -> Self {
        Self {
            first,
            length,
            dtype,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn dtype(self) -> DType {
        self.dtype
    }

    /// Its items, if it has any and they are `T`s.
    #[inline(always)]
    pub(crate) fn items<T: Element>(self) -> Option<&'a [T]> {
        // SAFETY: the promise that it was made with.
        (self.dtype == T::DTYPE && self.length > 0)
            .then(|| unsafe { slice::from_raw_parts(self.first.cast(), self.length) })
    }
}

/// Runs `body`, in which each of the `tables` has its position as its handle.
#[inline]
pub fn with_tables<R>(tables: &[HostTable<'_>], body: impl FnOnce() -> R) -> R {
    struct Restore(*const [HostTable<'static>]);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            LENT.set(self.0);
        }
    }

    let lent = ptr::slice_from_raw_parts(tables.as_ptr().cast(), tables.len());
    let _restore = Restore(LENT.replace(lent));
    body()
}

/// Shows `read` the table that has this handle, if there is one.
#[inline(always)]
pub(crate) fn with_table<R>(handle: u32, read: impl FnOnce(Option<HostTable<'_>>) -> R) -> R {
    // SAFETY: the list is empty, or that of a `with_tables` further up this stack, which outlasts `read`.
    read(unsafe { &*LENT.get() }.get(handle as usize).copied())
}
