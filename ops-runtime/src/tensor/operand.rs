//! What can be passed to an op's methods.

use crate::call::argument::{Argument, Destination, Erased, Given, Target};
use crate::call::memory::Place;
use crate::element::{Param, PromotesTo};
use crate::{Cpu, Device, Element, Tensor, View, ViewMut};
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};

/// Seals the traits below.
pub(crate) trait Erase<D> {
    fn erase(&self) -> Erased<'_, D>;
}

/// An input of an op: a tensor or a view of `T` on `D`, by value or by reference, or a scalar `T`.
///
/// Where `T` is a narrower float, a scalar may be an `f32`, which only an op marked `#[round_scalars]`
/// narrows. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "expected a tensor of `{T}` on `{D}`, or a scalar `{T}`, found `{Self}`",
    note = "convert a tensor with `cast`, and move it with `to_device`"
)]
pub trait Operand<T: Element, D: Device = Cpu>: Promotable<T, D> {}

/// An input of a `Float` op: an [`Operand`], or a tensor of integers, bools or 8-bit floats that becomes `T`.
#[diagnostic::on_unimplemented(
    message = "expected a tensor of `{T}` on `{D}`, or a scalar `{T}`, found `{Self}`",
    note = "convert a tensor with `cast`, and move it with `to_device`"
)]
pub trait Promotable<T, D>: Erase<D> {}

/// A table: a tensor or a view of `T` on `D`, by value or by reference.
#[diagnostic::on_unimplemented(
    message = "expected a table, which is a tensor or a view of `{T}` on `{D}`, found `{Self}`",
    note = "view a slice with `View::from_slice`, convert a tensor with `cast`, and move it with `to_device`"
)]
pub trait TableOperand<T, D>: Erase<D> {}

/// What an op's trait is implemented for.
pub trait Receiver: Erase<Self::Device> {
    /// The element type.
    type Elem: Element;
    /// The device.
    type Device: Device;
}

/// A receiver that can be updated in place.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be written",
    note = "use a `Tensor` or a `ViewMut`"
)]
pub trait Writable: Receiver + Exclusive<Self::Device> {}

/// Where a result can be written: `&mut Tensor`, `ViewMut` or `&mut ViewMut`.
#[diagnostic::on_unimplemented(
    message = "expected `&mut Tensor<{T}, {D}>` or `ViewMut<{T}, {D}>`, found `{Self}`"
)]
pub trait Output<T, D>: Exclusive<D> {}

/// Has distinct elements, which whoever holds `&mut Self` may write.
pub(crate) trait Exclusive<D> {
    fn exclusive(&mut self) -> Place<'_, D>;
}

/// The one type that is `T`.
#[diagnostic::on_unimplemented(
    message = "expected a tensor of `{T}`, found one of `{Self}`",
    note = "convert it with `cast`"
)]
pub trait Exactly<T: ?Sized> {}

impl<T> Exactly<T> for T {}

/// A receiver with no values, through which generated code reaches the items of an op's trait.
pub enum Anchor {}

impl Erase<Cpu> for Anchor {
    fn erase(&self) -> Erased<'_, Cpu> {
        match *self {}
    }
}

impl Receiver for Anchor {
    type Elem = f32;
    type Device = Cpu;
}

impl<T: Element, D> Erase<D> for T {
    #[inline]
    fn erase(&self) -> Erased<'_, D> {
        Erased::Scalar(self.into_number())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Operand<T, D> for T {}
#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Promotable<T, D> for T {}
#[diagnostic::do_not_recommend]
impl<T: Element> Param<T> for T {}

macro_rules! unnarrowed {
    ($($narrow:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<D: Device> Operand<$narrow, D> for f32 {}
        #[diagnostic::do_not_recommend]
        impl<D: Device> Promotable<$narrow, D> for f32 {}
        #[diagnostic::do_not_recommend]
        impl Param<$narrow> for f32 {}
    )*};
}

unnarrowed!(F8E4M3, F8E5M2, f16, bf16);

macro_rules! operands {
    ($($ty:ty),*) => {$(
        impl<T: Element, D: Device> Erase<D> for $ty {
            #[inline]
            fn erase(&self) -> Erased<'_, D> {
                Erased::Tensor(self.raw())
            }
        }
        #[diagnostic::do_not_recommend]
        impl<T: Element, D: Device> Operand<T, D> for $ty {}
        #[diagnostic::do_not_recommend]
        impl<T: Element, D: Device> TableOperand<T, D> for $ty {}
        #[diagnostic::do_not_recommend]
        impl<T: Element + PromotesTo<F>, F, D: Device> Promotable<F, D> for $ty {}
    )*};
}

operands!(Tensor<T, D>, &Tensor<T, D>, &mut Tensor<T, D>, View<'_, T, D>, &View<'_, T, D>, ViewMut<'_, T, D>, &ViewMut<'_, T, D>, &mut ViewMut<'_, T, D>);

macro_rules! receivers {
    ($($ty:ty),*) => {$(
        impl<T: Element, D: Device> Receiver for $ty {
            type Elem = T;
            type Device = D;
        }
    )*};
}

receivers!(Tensor<T, D>, View<'_, T, D>, ViewMut<'_, T, D>);

macro_rules! exclusives {
    ($($ty:ty),*) => {$(
        impl<T: Element, D: Device> Exclusive<D> for $ty {
            #[inline]
            fn exclusive(&mut self) -> Place<'_, D> {
                self.raw()
            }
        }
    )*};
}

exclusives!(Tensor<T, D>, &mut Tensor<T, D>, ViewMut<'_, T, D>, &mut ViewMut<'_, T, D>);

#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Writable for Tensor<T, D> {}
#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Writable for ViewMut<'_, T, D> {}
#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Output<T, D> for &mut Tensor<T, D> {}
#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Output<T, D> for ViewMut<'_, T, D> {}
#[diagnostic::do_not_recommend]
impl<T: Element, D: Device> Output<T, D> for &mut ViewMut<'_, T, D> {}

#[doc(hidden)]
impl<'a, D: Device> Argument<'a, D> {
    #[inline]
    pub fn receiver(receiver: &'a (impl Receiver<Device = D> + ?Sized)) -> Self {
        Self(Given::Operand(receiver.erase()))
    }

    #[inline]
    pub fn of<T>(operand: &'a impl Promotable<T, D>) -> Self {
        Self(Given::Operand(operand.erase()))
    }

    pub fn table<T>(table: &'a impl TableOperand<T, D>) -> Self {
        match table.erase() {
            Erased::Tensor(place) => Self(Given::Table(place)),
            Erased::Scalar(_) => unreachable!("only tensors and views are tables"),
        }
    }
}

#[doc(hidden)]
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
}
