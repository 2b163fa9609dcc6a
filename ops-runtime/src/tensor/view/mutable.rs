//! Borrowed elements that can be written.

use super::View;
use crate::call::memory::{Address, Place};
use crate::error::{During, Outcome};
use crate::layout::Layout;
use crate::{Cpu, Device, Element, Result};
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// Borrowed elements that can be written. No two positions are the same element.
///
/// The methods that change its layout consume it. Call [`view_mut`](Self::view_mut) first to keep it.
pub struct ViewMut<'a, T: Element, D: Device = Cpu> {
    pub(super) view: View<'a, T, D>,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// Views all of `elements`, in row-major order.
    pub fn from_slice(elements: &'a mut [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::borrow(Layout::filling(shape.as_ref(), elements.len()), elements).during("from_slice")
    }

    /// Views part of `elements`. The first element is at `offset`, and strides count elements.
    ///
    /// Sorted by size, each stride must step past all that the smaller ones reach.
    pub fn from_strided(
        elements: &'a mut [T],
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let layout = Layout::within(shape.as_ref(), strides.as_ref(), offset, elements.len());
        Self::borrow(layout, elements).during("from_strided")
    }

    fn borrow(layout_within: Outcome<Layout>, elements: &'a mut [T]) -> Outcome<Self> {
        Ok(Self::narrowed(View {
            device: &Cpu,
            address: Address(elements.as_mut_ptr().cast()),
            layout: layout_within?.exclusive()?,
            elements: PhantomData,
        }))
    }
}

impl<'a, T: Element, D: Device> ViewMut<'a, T, D> {
    /// For a view of elements that are borrowed exclusively, each at most once.
    pub(super) fn narrowed(view: View<'a, T, D>) -> Self {
        Self {
            view,
            elements: PhantomData,
        }
    }

    pub(crate) fn raw(&self) -> Place<'_, D> {
        self.view.raw()
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.view.shape()
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &'a D {
        self.view.device
    }

    /// Borrows the elements, to read them.
    pub fn view(&self) -> View<'_, T, D> {
        self.view.clone()
    }

    /// Borrows the elements for a shorter time.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut::narrowed(self.view.clone())
    }

    /// See [`View::slice_axis`].
    pub fn slice_axis(
        self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Self> {
        self.view.slice_axis(axis, range, step).map(Self::narrowed)
    }

    /// See [`View::index_axis`].
    pub fn index_axis(self, axis: usize, index: usize) -> Result<Self> {
        self.view.index_axis(axis, index).map(Self::narrowed)
    }

    /// See [`View::split_at`]. The two parts can be written at once, even where they interleave.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        self.view
            .split_at(axis, index)
            .map(|(before, rest)| (Self::narrowed(before), Self::narrowed(rest)))
    }

    /// See [`View::flip`].
    pub fn flip(self, axis: usize) -> Result<Self> {
        self.view.flip(axis).map(Self::narrowed)
    }

    /// See [`View::permute`].
    pub fn permute(self, axes: impl AsRef<[usize]>) -> Result<Self> {
        self.view.permute(axes).map(Self::narrowed)
    }

    /// See [`View::t`].
    pub fn t(self) -> Self {
        Self::narrowed(self.view.t())
    }

    /// See [`View::transpose`].
    pub fn transpose(self, axis: usize, other: usize) -> Result<Self> {
        self.view.transpose(axis, other).map(Self::narrowed)
    }

    /// See [`View::unsqueeze`].
    pub fn unsqueeze(self, axis: usize) -> Result<Self> {
        self.view.unsqueeze(axis).map(Self::narrowed)
    }

    /// See [`View::reshape`].
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.view.reshape(shape).map(Self::narrowed)
    }
}
