//! Views of memory that is known only by a pointer and strides.

use super::{View, ViewMut};
use crate::call::memory::Address;
use crate::error::{Cause, During};
use crate::layout::Layout;
use crate::{Device, Element, Result};
use std::marker::PhantomData;

impl<'a, T: Element, D: Device> View<'a, T, D> {
    /// # Safety
    /// Every element of `layout` must be readable, and unchanged by others, for `'a`.
    pub(crate) unsafe fn new(device: &'a D, address: Address, layout: Layout) -> Self {
        Self {
            device,
            address,
            layout,
            elements: PhantomData,
        }
    }

    /// Views memory on `device`, whose first element is at `pointer`. Strides count elements.
    /// It fails on `Wgpu`, whose memory has no pointers.
    ///
    /// # Safety
    /// Every element that the shape and strides reach must be an initialised `T` within one
    /// allocation on `device`, which nothing writes or frees during `'a` or while work queued in
    /// that time is running. The gaps between elements are never touched.
    pub unsafe fn from_raw_parts(
        device: &'a D,
        pointer: *const T,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        #[cfg(feature = "wgpu")]
        if !D::HAS_POINTERS {
            let message = format!("the memory of {device:?} has no pointers");
            return Err(Cause::Gpu(crate::ErrorKind::Unsupported, message).during("from_raw_parts"));
        }
        let layout = Layout::around(shape.as_ref(), strides.as_ref(), size_of::<T>())
            .during("from_raw_parts")?;
        if layout.count() != 0 && (pointer.is_null() || !pointer.is_aligned()) {
            return Err(Cause::Pointer(pointer.addr(), T::DTYPE).during("from_raw_parts"));
        }
        // SAFETY: the caller vouches for the elements.
        Ok(unsafe { Self::new(device, Address(pointer.cast_mut().cast()), layout) })
    }
}

impl<'a, T: Element, D: Device> ViewMut<'a, T, D> {
    /// # Safety
    /// The view's elements must be distinct, writable, and used by nothing else for `'a`.
    pub(crate) unsafe fn new(view: View<'a, T, D>) -> Self {
        Self::narrowed(view)
    }

    /// Views memory on `device`, whose first element is at `pointer`. Strides count elements.
    /// It fails on `Wgpu`, whose memory has no pointers.
    ///
    /// # Safety
    /// Every element that the shape and strides reach must be writable, within one allocation on
    /// `device`, and used by nothing else during `'a` or while work queued in that time is running.
    /// They may be uninitialised, provided that the view is filled, or is an op's output, before
    /// an element is read or borrowed. The gaps between elements are never touched.
    pub unsafe fn from_raw_parts(
        device: &'a D,
        pointer: *mut T,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the elements, and making a view doesn't read them.
        let view = unsafe { View::from_raw_parts(device, pointer, shape, strides) }?;
        let view = view.derive(view.layout.clone().exclusive(), "from_raw_parts")?;
        Ok(Self::narrowed(view))
    }
}

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use crate::error::During;
    use crate::layout::checked_shape;
    use crate::{Cpu, Element, Error, Result, View, ViewMut};
    use ndarray::{ArrayView, ArrayViewMut, Dimension};

    /// Borrows the same elements, in any layout. It fails beyond 16 axes.
    impl<'a, T: Element, Dim: Dimension> TryFrom<ArrayView<'a, T, Dim>> for View<'a, T> {
        type Error = Error;

        fn try_from(array: ArrayView<'a, T, Dim>) -> Result<Self> {
            checked_shape(array.shape()).during("View::try_from")?;
            // SAFETY: these are the array view's elements, which it has borrowed for `'a`.
            unsafe { Self::from_raw_parts(&Cpu, array.as_ptr(), array.shape(), array.strides()) }
        }
    }

    /// Borrows the same elements, in any layout. It fails beyond 16 axes.
    impl<'a, T: Element, Dim: Dimension> TryFrom<ArrayViewMut<'a, T, Dim>> for ViewMut<'a, T> {
        type Error = Error;

        fn try_from(mut array: ArrayViewMut<'a, T, Dim>) -> Result<Self> {
            checked_shape(array.shape()).during("ViewMut::try_from")?;
            let first = array.as_mut_ptr();
            // SAFETY: these are the array view's elements, which it has borrowed exclusively for `'a`.
            unsafe { Self::from_raw_parts(&Cpu, first, array.shape(), array.strides()) }
        }
    }
}
