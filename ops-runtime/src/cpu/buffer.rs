//! Host memory that can become a `Vec`, and be written through shared views of its parts.

use super::pages;
use crate::Element;
use crate::error::{Cause, Outcome};
use crate::tensor::memory::Address;
use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// The parts of a `Vec<T>`. Tensors see to it that every element is written before it is read.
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
            pages::free_kept();
            elements.try_reserve_exact(count)
        })
        .map_err(|_| exhausted::<T>(count))?;
    Ok(elements)
}

impl<T: Element> Buffer<T> {
    #[inline(always)]
    pub(crate) fn allocate(count: usize, zeroed: bool) -> Outcome<Self> {
        if count == 0 {
            return Ok(Vec::new().into());
        }
        let layout = Layout::array::<T>(count).map_err(|_| exhausted::<T>(count))?;
        // SAFETY: the size isn't zero. All-zero bits are a valid element of every type.
        let pointer = unsafe { pages::allocate(layout, zeroed) };
        if pointer.is_null() {
            return Err(exhausted::<T>(count));
        }
        Ok(Self {
            address: Address(pointer),
            length: count,
            capacity: count,
            elements: PhantomData,
        })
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
            // SAFETY: a `Vec` of this capacity is allocated with this layout.
            unsafe { pages::release(self.address.0, layout) };
        }
    }
}
