//! Borrowed elements, in any layout.
//!
//! A view holds an address, never a slice over its span: the gaps may be another thread's.
//! Only this module makes views, and each keeps its layout within the elements that it borrows.

#[allow(unsafe_code)]
mod elements;
mod mutable;
mod of_tensor;
#[allow(unsafe_code)]
mod raw;

use crate::call::memory::{Address, Place};
use crate::error::{During, Outcome};
use crate::layout::Layout;
use crate::{Cpu, Device, Element, Result};
use std::marker::PhantomData;
use std::ops::RangeBounds;

pub use mutable::ViewMut;

/// Borrowed elements, with any shape and signed strides.
#[derive(Clone)]
pub struct View<'a, T: Element, D: Device = Cpu> {
    device: &'a D,
    address: Address,
    layout: Layout,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: Element> View<'a, T> {
    /// Views all of `elements`, in row-major order.
    pub fn from_slice(elements: &'a [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::borrow(Layout::filling(shape.as_ref(), elements.len()), elements).during("from_slice")
    }

    /// Views part of `elements`. The first element is at `offset`, and strides count elements.
    #[inline]
    pub fn from_strided(
        elements: &'a [T],
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let layout = Layout::within(shape.as_ref(), strides.as_ref(), offset, elements.len());
        Self::borrow(layout, elements).during("from_strided")
    }

    #[inline(always)]
    fn borrow(layout_within: Outcome<Layout>, elements: &'a [T]) -> Outcome<Self> {
        Ok(Self {
            device: &Cpu,
            address: Address(elements.as_ptr().cast_mut().cast()),
            layout: layout_within?,
            elements: PhantomData,
        })
    }
}

impl<'a, T: Element, D: Device> View<'a, T, D> {
    pub(crate) fn raw(&self) -> Place<'_, D> {
        Place {
            device: self.device,
            address: self.address,
            dtype: T::DTYPE,
            layout: &self.layout,
        }
    }

    /// A view with a layout that was derived from this one's, and so has only its elements.
    fn with(&self, layout: Layout) -> Self {
        Self { layout, ..*self }
    }

    fn derive(&self, layout: Outcome<Layout>, call: &'static str) -> Result<Self> {
        Ok(self.with(layout.during(call)?))
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &'a D {
        self.device
    }

    /// The same view.
    pub fn view(&self) -> Self {
        self.clone()
    }

    /// Every `step`-th element of `range` along `axis`. A negative step starts from the range's end.
    pub fn slice_axis(
        &self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Self> {
        self.derive(self.layout.slice_axis(axis, range, step), "slice_axis")
    }

    /// The elements at `index` along `axis`, without that axis.
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        self.derive(self.layout.index_axis(axis, index), "index_axis")
    }

    /// The elements before `index` along `axis`, and the rest.
    pub fn split_at(&self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let (before, rest) = self.layout.split_at(axis, index).during("split_at")?;
        Ok((self.with(before), self.with(rest)))
    }

    /// Reverses the elements along `axis`.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.derive(self.layout.slice_axis(axis, .., -1), "flip")
    }

    /// Reorders the axes: axis `n` of the result is axis `axes[n]` of this.
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        self.derive(self.layout.permute(axes.as_ref()), "permute")
    }

    /// Reverses the order of the axes, which transposes a matrix.
    pub fn t(&self) -> Self {
        self.with(self.layout.transposed())
    }

    /// Swaps two axes.
    pub fn transpose(&self, axis: usize, other: usize) -> Result<Self> {
        self.derive(self.layout.swap_axes(axis, other), "transpose")
    }

    /// Inserts an axis of size 1, which is axis `axis` of the result.
    pub fn unsqueeze(&self, axis: usize) -> Result<Self> {
        self.derive(self.layout.unsqueeze(axis), "unsqueeze")
    }

    /// The same elements in another shape. It never copies, so it fails if strides can't express that.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.derive(self.layout.reshape(shape.as_ref()), "reshape")
    }

    /// Repeats the elements along new leading axes and axes of size 1, without a copy.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.derive(self.layout.broadcast_to(shape.as_ref()), "broadcast_to")
    }
}
