//! Views of a tensor.

use super::{View, ViewMut};
use crate::{Device, Element, Result, Tensor};
use std::marker::PhantomData;
use std::ops::RangeBounds;

impl<T: Element, D: Device> Tensor<T, D> {
    /// Borrows the elements.
    pub fn view(&self) -> View<'_, T, D> {
        let place = self.raw();
        View {
            device: place.device,
            address: place.address,
            layout: place.layout.clone(),
            elements: PhantomData,
        }
    }

    /// Borrows the elements, to write them.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        // A row-major layout repeats no element.
        ViewMut::narrowed(self.view())
    }

    /// See [`View::slice_axis`].
    pub fn slice_axis(
        &self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<View<'_, T, D>> {
        self.view().slice_axis(axis, range, step)
    }

    /// See [`View::index_axis`].
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<View<'_, T, D>> {
        self.view().index_axis(axis, index)
    }

    /// See [`View::split_at`].
    pub fn split_at(&self, axis: usize, index: usize) -> Result<(View<'_, T, D>, View<'_, T, D>)> {
        self.view().split_at(axis, index)
    }

    /// See [`View::flip`].
    pub fn flip(&self, axis: usize) -> Result<View<'_, T, D>> {
        self.view().flip(axis)
    }

    /// See [`View::permute`].
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<View<'_, T, D>> {
        self.view().permute(axes)
    }

    /// See [`View::t`].
    pub fn t(&self) -> View<'_, T, D> {
        self.view().t()
    }

    /// See [`View::transpose`].
    pub fn transpose(&self, axis: usize, other: usize) -> Result<View<'_, T, D>> {
        self.view().transpose(axis, other)
    }

    /// See [`View::unsqueeze`].
    pub fn unsqueeze(&self, axis: usize) -> Result<View<'_, T, D>> {
        self.view().unsqueeze(axis)
    }

    /// See [`View::broadcast_to`].
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<View<'_, T, D>> {
        self.view().broadcast_to(shape)
    }
}
