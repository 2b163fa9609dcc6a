//! A call's arguments and the places for its results, with their types left to run time.

use crate::error::Outcome;
use crate::tensor::element::Param;
use crate::tensor::memory::Address;
use crate::tensor::memory::Place;
use crate::tensor::operand::{Erased, Output, Promotable, Receiver, Writable};
use crate::{Device, Element, Tensor, ViewMut};
use opsmith_lang::{DType, Number};

/// An argument of a call, or a `dy`.
pub struct Argument<'a, D>(pub(crate) Given<'a, D>);

pub(crate) enum Given<'a, D> {
    Operand(Erased<'a, D>),
    Param(Number),
    Index,
    /// The tensor that is also this target.
    Target(usize),
}

impl<'a, D: Device> Argument<'a, D> {
    #[inline]
    pub fn receiver(receiver: &'a (impl Receiver<Device = D> + ?Sized)) -> Self {
        Self(Given::Operand(receiver.erase()))
    }

    #[inline]
    pub fn of<T>(operand: &'a impl Promotable<T, D>) -> Self {
        Self(Given::Operand(operand.erase()))
    }

    #[inline]
    pub fn param<T>(value: impl Param<T>) -> Self {
        Self(Given::Param(value.into_number()))
    }

    pub fn index() -> Self {
        Self(Given::Index)
    }

    pub fn target(position: usize) -> Self {
        Self(Given::Target(position))
    }

    #[inline(always)]
    pub(crate) fn place<'p>(&'p self, targets: &'p [Target<D>]) -> Option<Place<'p, D>> {
        match self.0 {
            Given::Operand(Erased::Tensor(place)) => Some(place),
            Given::Target(position) => targets[position].existing(),
            Given::Operand(Erased::Scalar(_)) | Given::Param(_) | Given::Index => None,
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

impl<'a, D: Device> Target<'a, D> {
    #[inline]
    pub fn receiver(receiver: &'a mut (impl Writable<Device = D> + ?Sized)) -> Self {
        Self(Destination::Existing(receiver.exclusive()))
    }

    #[inline]
    pub fn of<T>(output: &'a mut impl Output<T, D>) -> Self {
        Self(Destination::Existing(output.exclusive()))
    }

    pub fn optional<T: Element>(output: &'a mut Option<ViewMut<'_, T, D>>) -> Self {
        output.as_mut().map_or(Self(Destination::Skipped), Self::of)
    }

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

/// A result that the call allocates.
pub struct Fresh<T: Element, D: Device> {
    tensor: Option<Tensor<T, D>>,
    is_written: bool,
}

impl<T: Element, D: Device> Fresh<T, D> {
    pub const EMPTY: Self = Self {
        tensor: None,
        is_written: false,
    };

    #[inline(always)]
    pub fn target(&mut self) -> Target<'_, D> {
        Target(Destination::New(self))
    }

    #[inline(always)]
    pub fn finish(self) -> Tensor<T, D> {
        match self {
            Self {
                tensor: Some(tensor),
                is_written: true,
            } => tensor,
            _ => panic!("a result is taken only after a call that succeeded"),
        }
    }
}

pub(crate) trait Slot<D> {
    fn allocate(&mut self, device: &D, shape: &[usize]) -> Outcome<()>;
    /// Allocates a small run like `other` and gives its address, if it is of `dtype` and there is room.
    fn allocate_like(&mut self, other: Place<'_, D>, dtype: DType) -> Option<Address>;
    fn place(&self) -> Option<Place<'_, D>>;
    fn mark_written(&mut self);
}

impl<T: Element, D: Device> Slot<D> for Fresh<T, D> {
    fn allocate(&mut self, device: &D, shape: &[usize]) -> Outcome<()> {
        self.is_written = false;
        // SAFETY: `finish` gives the tensor out only once a call has written it.
        self.tensor = Some(unsafe { Tensor::uninit(device, shape)?.into_inner() });
        Ok(())
    }

    #[inline(always)]
    fn allocate_like(&mut self, other: Place<'_, D>, dtype: DType) -> Option<Address> {
        if dtype != T::DTYPE {
            return None;
        }
        self.is_written = false;
        // SAFETY: as above.
        let tensor = unsafe { Tensor::uninit_like(other)?.into_inner() };
        Some(self.tensor.insert(tensor).raw().address)
    }

    fn place(&self) -> Option<Place<'_, D>> {
        self.tensor.as_ref().map(Tensor::raw)
    }

    #[inline]
    fn mark_written(&mut self) {
        self.is_written = true;
    }
}
