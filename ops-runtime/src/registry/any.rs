//! Tensors, operands and outputs of any element type.

use crate::call::argument::{Erased, Target};
use crate::call::memory::Place;
use crate::call::row::AxisList;
use crate::element::with_element;
use crate::error::Cause;
use crate::tensor::operand::Erase;
use crate::tensor::owned::Fresh;
use crate::{Axes, Cpu, Device, Element, Result, Tensor, View, ViewMut};
use opsmith_lang::DType;
use std::any::Any;
use std::fmt::{self, Debug};

trait Owned<D>: Any + Debug + Send + Sync {
    fn place(&self) -> Place<'_, D>;
}

impl<T: Element, D: Device> Owned<D> for Tensor<T, D> {
    fn place(&self) -> Place<'_, D> {
        self.raw()
    }
}

/// A [`Tensor`] whose element type is known only at run time.
pub struct AnyTensor<D: Device = Cpu>(Box<dyn Owned<D>>);

impl<D: Device> AnyTensor<D> {
    /// The name of the element type, such as `"f32"`.
    pub fn dtype(&self) -> &'static str {
        self.0.place().dtype.name()
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.place().layout.shape()
    }

    /// The tensor, which must hold `T`.
    pub fn downcast_ref<T: Element>(&self) -> Result<&Tensor<T, D>> {
        let any: &dyn Any = &*self.0;
        any.downcast_ref().ok_or_else(|| {
            Cause::Dynamic(format!(
                "the tensor holds {}, not {}",
                self.dtype(),
                T::DTYPE
            ))
            .during("downcast_ref")
        })
    }

    /// The tensor if it holds `T`, and otherwise this again.
    pub fn downcast<T: Element>(self) -> Result<Tensor<T, D>, Self> {
        if self.0.place().dtype != T::DTYPE {
            return Err(self);
        }
        let any: Box<dyn Any> = self.0;
        Ok(*any.downcast().expect("the dtype is the same"))
    }
}

impl<T: Element, D: Device> From<Tensor<T, D>> for AnyTensor<D> {
    fn from(tensor: Tensor<T, D>) -> Self {
        Self(Box::new(tensor))
    }
}

impl<D: Device> Debug for AnyTensor<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An argument of a call by name. Make one with `into()`, from a scalar, a [`View`], or a reference
/// to a [`Tensor`] or an [`AnyTensor`]. A `Row` takes [`axes`](Self::axes), or an integer for one axis.
pub struct AnyOperand<'a, D: Device = Cpu>(Held<'a, D>);

enum Held<'a, D> {
    Value(Box<dyn Erase<D> + Send + Sync + 'a>),
    Axes(Box<dyn AnyAxes + 'a>),
}

trait AnyAxes: AxisList + Debug + Send + Sync {}

impl<A: AxisList + Debug + Send + Sync> AnyAxes for A {}

impl<'a, D: Device> AnyOperand<'a, D> {
    /// The axes of a row op's row, such as `-1`, `[0, 2, 3]` or `..`.
    pub fn axes(axes: impl Axes + Debug + Send + Sync + 'a) -> Self {
        Self(Held::Axes(Box::new(axes)))
    }

    fn value(value: impl Erase<D> + Send + Sync + 'a) -> Self {
        Self(Held::Value(Box::new(value)))
    }

    /// Unless it is axes.
    pub(super) fn as_value(&self) -> Option<Erased<'_, D>> {
        match &self.0 {
            Held::Value(value) => Some(value.erase()),
            Held::Axes(_) => None,
        }
    }

    /// If it is axes, or an integer.
    pub(super) fn as_axes(&self) -> Option<&dyn AxisList> {
        match self.as_value() {
            None => Some(self),
            Some(Erased::Scalar(axis)) if axis.dtype.is_int() => Some(self),
            Some(_) => None,
        }
    }
}

impl<D: Device> AxisList for AnyOperand<'_, D> {
    fn __each_axis(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        match (&self.0, self.as_value()) {
            (Held::Axes(axes), _) => axes.__each_axis(rank, visit),
            (_, Some(Erased::Scalar(axis))) => visit(axis.to_int()),
            _ => unreachable!("`as_axes` refuses a tensor"),
        }
    }
}

impl<D: Device> Debug for AnyOperand<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Held::Value(value) => value.erase().fmt(f),
            Held::Axes(axes) => write!(f, "axes {axes:?}"),
        }
    }
}

impl<D: Device> Debug for Erased<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(value) => write!(f, "{value} ({})", value.dtype),
            Self::Tensor(place) => write!(
                f,
                "({} {:?} on {:?})",
                place.dtype,
                place.layout.shape(),
                place.device
            ),
        }
    }
}

impl<D: Device> Erase<D> for Place<'_, D> {
    fn erase(&self) -> Erased<'_, D> {
        Erased::Tensor(*self)
    }
}

impl<T: Element, D: Device> From<T> for AnyOperand<'_, D> {
    fn from(scalar: T) -> Self {
        Self::value(scalar)
    }
}

impl<'a, T: Element, D: Device> From<View<'a, T, D>> for AnyOperand<'a, D> {
    fn from(view: View<'a, T, D>) -> Self {
        Self::value(view)
    }
}

impl<'a, T: Element, D: Device> From<&'a Tensor<T, D>> for AnyOperand<'a, D> {
    fn from(tensor: &'a Tensor<T, D>) -> Self {
        Self::value(tensor)
    }
}

impl<'a, D: Device> From<&'a AnyTensor<D>> for AnyOperand<'a, D> {
    fn from(tensor: &'a AnyTensor<D>) -> Self {
        Self::value(tensor.0.place())
    }
}

/// Where a call by name writes. Make one with `into()`, from a [`ViewMut`], or a mutable reference
/// to a [`Tensor`] or an [`AnyTensor`].
// It is made only from exclusive borrows, so its place may be written.
pub struct AnyOutput<'a, D: Device = Cpu>(Box<dyn Erase<D> + Send + Sync + 'a>);

impl<D: Device> AnyOutput<'_, D> {
    pub(super) fn place(&self) -> Place<'_, D> {
        let Erased::Tensor(place) = self.0.erase() else {
            unreachable!("an output is a tensor")
        };
        place
    }
}

impl<D: Device> Debug for AnyOutput<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.erase().fmt(f)
    }
}

impl<'a, T: Element, D: Device> From<ViewMut<'a, T, D>> for AnyOutput<'a, D> {
    fn from(view: ViewMut<'a, T, D>) -> Self {
        Self(Box::new(view))
    }
}

impl<'a, T: Element, D: Device> From<&'a mut Tensor<T, D>> for AnyOutput<'a, D> {
    fn from(tensor: &'a mut Tensor<T, D>) -> Self {
        Self(Box::new(tensor))
    }
}

impl<'a, D: Device> From<&'a mut AnyTensor<D>> for AnyOutput<'a, D> {
    fn from(tensor: &'a mut AnyTensor<D>) -> Self {
        Self(Box::new(tensor.0.place()))
    }
}

/// A [`Fresh`] of any element type.
pub(super) trait AnyFresh<D: Device> {
    fn target(&mut self) -> Target<'_, D>;
    fn finish(self: Box<Self>) -> AnyTensor<D>;
}

impl<T: Element, D: Device> AnyFresh<D> for Fresh<T, D> {
    fn target(&mut self) -> Target<'_, D> {
        Fresh::target(self)
    }

    fn finish(self: Box<Self>) -> AnyTensor<D> {
        Fresh::finish(*self).into()
    }
}

pub(super) fn fresh<D: Device>(dtype: DType) -> Box<dyn AnyFresh<D>> {
    with_element!(dtype, T => Box::new(Fresh::<T, D>::EMPTY))
}
