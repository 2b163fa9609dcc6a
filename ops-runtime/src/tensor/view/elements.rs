//! References to the elements of views on the CPU.

use super::{View, ViewMut};
use crate::call::memory::Place;
use crate::error::During;
use crate::{Cpu, Element, Tensor};
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

impl<'a, T: Element> View<'a, T> {
    /// The elements, in row-major order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a T> + Clone + use<'a, T> {
        let (address, offsets) = (self.address, self.layout.clone().into_offsets());
        offsets.map(move |offset| {
            // Taking the whole address, and not its pointer, lets the iterator be sent.
            let start = { address }.0.cast::<T>();
            // SAFETY: it is one of the view's elements, which are borrowed for `'a`.
            unsafe { &*start.wrapping_offset(offset) }
        })
    }

    /// The elements, if they lie in row-major order with no gaps.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: the slice is just the view's elements, which are borrowed for `'a`.
        self.run().map(|run| unsafe { &*run })
    }

    /// The first element. That of an empty view is only aligned and not null.
    fn first(&self) -> *mut T {
        match self.layout.count() {
            0 => NonNull::dangling().as_ptr(),
            _ => (self.address.0.cast::<T>()).wrapping_offset(self.layout.offset()),
        }
    }

    fn run(&self) -> Option<*mut [T]> {
        let run = std::ptr::slice_from_raw_parts_mut(self.first(), self.layout.count());
        self.layout.is_contiguous().then_some(run)
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// See [`View::iter`].
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.view().iter()
    }

    /// See [`View::as_slice`].
    pub fn as_slice(&self) -> Option<&[T]> {
        self.view().as_slice()
    }

    /// The elements, to write them, if they lie in row-major order with no gaps.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: the slice is just the view's elements, which `self` has exclusively.
        self.view.run().map(|run| unsafe { &mut *run })
    }
}

/// # Panics
/// Unless the position has a coordinate for each axis, within its size.
#[inline]
#[track_caller]
fn element<T>(place: Place<'_, Cpu>, position: &[usize]) -> *mut T {
    match place.layout.offset_of(position).during("index") {
        Ok(offset) => place.address.0.cast::<T>().wrapping_offset(offset),
        Err(error) => panic!("{error}"),
    }
}

macro_rules! readable {
    ($($ty:ty),*) => {$(
        /// The element at a position, as in `x[[1, 2]]`. It panics if there is none.
        impl<T: Element, P: AsRef<[usize]>> Index<P> for $ty {
            type Output = T;

            #[inline]
            fn index(&self, position: P) -> &T {
                // SAFETY: it is one of the elements that `self` borrows.
                unsafe { &*element(self.raw(), position.as_ref()) }
            }
        }
    )*};
}

readable!(Tensor<T>, View<'_, T>, ViewMut<'_, T>);

macro_rules! writable {
    ($($ty:ty),*) => {$(
        impl<T: Element, P: AsRef<[usize]>> IndexMut<P> for $ty {
            #[inline]
            fn index_mut(&mut self, position: P) -> &mut T {
                // SAFETY: it is one of the elements that `self` has exclusively.
                unsafe { &mut *element(self.raw(), position.as_ref()) }
            }
        }
    )*};
}

writable!(Tensor<T>, ViewMut<'_, T>);

#[cfg(feature = "ndarray")]
mod to_ndarray {
    use crate::{Element, View, ViewMut};
    use ndarray::{
        ArrayBase, ArrayViewD, ArrayViewMutD, Axis, IxDyn, RawData, ShapeBuilder, StrideShape,
    };

    impl<T: Element> View<'_, T> {
        /// ndarray takes no negative stride. So `borrow` is given steps that reach just these elements from the
        /// lowest, and the axes that run backwards are then turned round.
        fn to_array<S: RawData>(
            &self,
            borrow: impl FnOnce(StrideShape<IxDyn>, *mut T) -> ArrayBase<S, IxDyn>,
        ) -> ArrayBase<S, IxDyn> {
            let (shape, strides) = (self.shape(), self.strides());
            if self.is_empty() {
                // ndarray would take strides of 0 for an overlap.
                return borrow(IxDyn(shape).into(), self.first());
            }
            let reversed = (0..shape.len()).filter(|&axis| strides[axis] < 0);
            let reach = |axis: usize| (shape[axis] - 1) as isize * strides[axis];
            let lowest = (self.first()).wrapping_offset(reversed.clone().map(reach).sum());
            let steps = Vec::from_iter(strides.iter().map(|stride| stride.unsigned_abs()));
            let mut array = borrow(IxDyn(shape).strides(IxDyn(&steps)), lowest);
            reversed.for_each(|axis| array.invert_axis(Axis(axis)));
            array
        }
    }

    /// Borrows the same elements, in any layout.
    impl<'a, T: Element> From<View<'a, T>> for ArrayViewD<'a, T> {
        fn from(view: View<'a, T>) -> Self {
            // SAFETY: these are the view's elements, which it has borrowed for `'a`. Their count and span fit an `isize`.
            view.to_array(|shape, lowest| unsafe { Self::from_shape_ptr(shape, lowest) })
        }
    }

    /// Borrows the same elements, in any layout.
    impl<'a, T: Element> From<ViewMut<'a, T>> for ArrayViewMutD<'a, T> {
        fn from(ViewMut { view, .. }: ViewMut<'a, T>) -> Self {
            // SAFETY: as above, and the elements are distinct and borrowed exclusively.
            view.to_array(|shape, lowest| unsafe { Self::from_shape_ptr(shape, lowest) })
        }
    }
}
