//! The methods that copy, fill and cast, which are calls of the identity op.

use super::operand::Exclusive;
use super::owned::Fresh;
use crate::call::argument::{Argument, Destination, Erased, Given, Target};
use crate::call::memory::Place;
use crate::call::run::run;
use crate::element::{Compute, Scalar, to_number};
use crate::error::During;
use crate::kernel::form;
use crate::kernel::identity::Identity;
use crate::lanes::OneType;
use crate::{Device, Element, Operand, Result, Tensor, View, ViewMut};
use opsmith_lang::DType;

impl<T: Element, D: Device> View<'_, T, D> {
    /// Copies out the elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        copy::<T, T, D>("to_vec", self)?.into_vec()
    }

    /// A row-major copy on `device`.
    pub fn to_device<E: Device>(&self, device: &E) -> Result<Tensor<T, E>> {
        let elements = copy::<T, T, D>("to_device", self)?.into_vec()?;
        Tensor::upload(device, elements, self.shape()).during("to_device")
    }

    /// A row-major copy with another element type, or the same one.
    ///
    /// It converts as Rust's `as` does: floats are rounded once, a float saturates to an integer
    /// with NaN as 0, and integers wrap. A `bool` is whether the value isn't zero. An 8-bit float
    /// saturates too, but keeps a NaN.
    pub fn cast<U: Element>(&self) -> Result<Tensor<U, D>> {
        copy("cast", self)
    }
}

impl<T: Element, D: Device> ViewMut<'_, T, D> {
    /// See [`View::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// See [`View::to_device`].
    pub fn to_device<E: Device>(&self, device: &E) -> Result<Tensor<T, E>> {
        self.view().to_device(device)
    }

    /// See [`View::cast`].
    pub fn cast<U: Element>(&self) -> Result<Tensor<U, D>> {
        self.view().cast()
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        fill("fill", self, value)
    }

    /// Copies in the elements of `source`, which must broadcast to this shape.
    pub fn copy_from(&mut self, source: impl Operand<T, D>) -> Result<()> {
        overwrite::<T, D>("copy_from", self.exclusive(), source.erase())
    }
}

impl<T: Element, D: Device> Tensor<T, D> {
    /// A copy with another element type. See [`View::cast`].
    pub fn cast<U: Element>(&self) -> Result<Tensor<U, D>> {
        self.view().cast()
    }

    /// See [`ViewMut::fill`].
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.view_mut().fill(value)
    }

    /// See [`ViewMut::copy_from`].
    pub fn copy_from(&mut self, source: impl Operand<T, D>) -> Result<()> {
        self.view_mut().copy_from(source)
    }
}

/// A row-major copy of `view`, converted to `U`.
fn copy<T: Element, U: Element, D: Device>(
    call: &'static str,
    view: &View<T, D>,
) -> Result<Tensor<U, D>> {
    if const { T::DTYPE.is_float8() && T::DTYPE.is(U::DTYPE) } {
        let zeros = Tensor::zeros_on(view.device(), view.shape());
        let mut copy = zeros.map_err(|error| error.renamed(call))?;
        overwrite::<T, D>(call, copy.exclusive(), Erased::Tensor(view.raw()))?;
        return Ok(copy);
    }
    let mut copy = Fresh::EMPTY;
    run::<Identity, form::Value, OneType<Compute<T>>, D>(
        call,
        &[Argument::receiver(view)],
        &mut [copy.target()],
    )?;
    Ok(copy.finish())
}

pub(super) fn fill<T: Element, D: Device>(
    call: &'static str,
    target: &mut impl Exclusive<D>,
    value: T,
) -> Result<()> {
    let target = target.exclusive();
    if const { T::DTYPE.is_float8() }
        && let Some(code) = value.float8_code()
    {
        return store::<u8, D>(call, as_bytes(target), Erased::Scalar(to_number(code)));
    }
    store::<Compute<T>, D>(call, target, Erased::Scalar(value.into_number()))
}

/// Broadcasts `source` into `target`, which both hold `T`.
fn overwrite<T: Element, D: Device>(
    call: &'static str,
    target: Place<'_, D>,
    source: Erased<'_, D>,
) -> Result<()> {
    let Erased::Tensor(source) = source else {
        return store::<Compute<T>, D>(call, target, source);
    };
    let layout = &(source.layout.broadcast_to(target.layout.shape())).during(call)?;
    let source = Place { layout, ..source };
    if const { T::DTYPE.is_float8() } {
        store::<u8, D>(call, as_bytes(target), Erased::Tensor(as_bytes(source)))
    } else {
        store::<Compute<T>, D>(call, target, Erased::Tensor(source))
    }
}

/// 8-bit floats are copied as their codes, since storing an infinity would saturate it.
fn as_bytes<D>(place: Place<'_, D>) -> Place<'_, D> {
    Place {
        dtype: DType::U8,
        ..place
    }
}

/// Writes each element of `target`, which is borrowed exclusively, and reads none.
fn store<T: Scalar, D: Device>(
    call: &'static str,
    target: Place<'_, D>,
    source: Erased<'_, D>,
) -> Result<()> {
    run::<Identity, form::Value, OneType<T>, D>(
        call,
        &[Argument(Given::Operand(source))],
        &mut [Target(Destination::Existing(target))],
    )
}
