//! A call's arguments and the places for its results, with their types left to run time.

use super::memory::{Address, Place};
use super::row::{Axes, AxisList};
use crate::element::Param;
use crate::error::Outcome;
use crate::layout::Layout;
use opsmith_lang::{DType, Number};

/// An operand, with its types left to run time.
pub(crate) enum Erased<'a, D> {
    Tensor(Place<'a, D>),
    Scalar(Number),
}

/// An argument of a call, or a `dy`.
pub struct Argument<'a, D>(pub(crate) Given<'a, D>);

pub(crate) enum Given<'a, D> {
    Operand(Erased<'a, D>),
    Param(Number),
    /// Each of a table's leaves has the whole of it. It plays no part in the call's shape.
    Table(Place<'a, D>),
    Index,
    /// The row's length. The index that follows is the position in it.
    Row(&'a dyn AxisList),
    /// The tensor that is also this target.
    Target(usize),
}

impl<'a, D> Argument<'a, D> {
    #[inline]
    pub fn param<T>(value: impl Param<T>) -> Self {
        Self(Given::Param(value.into_number()))
    }

    pub fn index() -> Self {
        Self(Given::Index)
    }

    pub fn row(axes: &'a impl Axes) -> Self {
        Self(Given::Row(axes))
    }

    pub fn target(position: usize) -> Self {
        Self(Given::Target(position))
    }

    #[inline(always)]
    pub(crate) fn place<'p>(&'p self, targets: &'p [Target<D>]) -> Option<Place<'p, D>> {
        match self.0 {
            Given::Operand(Erased::Tensor(place)) => Some(place),
            Given::Target(position) => targets[position].existing(),
            Given::Operand(Erased::Scalar(_))
            | Given::Param(_)
            | Given::Table(_)
            | Given::Index
            | Given::Row(_) => None,
        }
    }

    pub(crate) fn as_table(&self) -> Option<Place<'a, D>> {
        match self.0 {
            Given::Table(place) => Some(place),
            _ => None,
        }
    }

    pub(crate) fn shape<'p>(&'p self, targets: &'p [Target<D>]) -> &'p [usize] {
        self.place(targets)
            .map_or(&[], |place| place.layout.shape())
    }
}

/// Where a result goes.
pub struct Target<'a, D>(pub(crate) Destination<'a, D>);

pub(crate) enum Destination<'a, D> {
    Existing(Place<'a, D>),
    New(&'a mut dyn Slot<D>),
    Skipped,
}

impl<D> Target<'_, D> {
    #[inline(always)]
    pub(crate) fn existing(&self) -> Option<Place<'_, D>> {
        match self.0 {
            Destination::Existing(place) => Some(place),
            Destination::New(_) | Destination::Skipped => None,
        }
    }

    pub(crate) fn place(&self) -> Option<Place<'_, D>> {
        match &self.0 {
            Destination::New(slot) => slot.place(),
            _ => self.existing(),
        }
    }
}

/// Where a call puts a result that it allocates.
pub(crate) trait Slot<D> {
    fn dtype(&self) -> DType;
    /// The layout is row-major, from the start of its buffer.
    fn allocate(&mut self, device: &D, layout: &Layout) -> Outcome<Address>;
    /// The same with the shape of a small run, in code that is short enough to inline.
    fn allocate_like(&mut self, other: Place<'_, D>) -> Option<Address>;
    fn place(&self) -> Option<Place<'_, D>>;
    fn mark_written(&mut self);
}
