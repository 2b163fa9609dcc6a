//! Conversions from and to ndarray's arrays. None of them copies an element.
//! Those that go through a pointer are in `view/`.

use crate::error::Cause;
use crate::{Element, Error, Result, Tensor, View, ViewMut};
use ndarray::{
    Array, ArrayBase, ArrayD, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dimension, RawData,
};

type Fixed<const N: usize> = ndarray::Dim<[usize; N]>;

/// Borrows the same elements, in any layout. It fails beyond 16 axes.
impl<'a, T: Element, Dim: Dimension> TryFrom<&'a ArrayRef<T, Dim>> for View<'a, T> {
    type Error = Error;

    fn try_from(array: &'a ArrayRef<T, Dim>) -> Result<Self> {
        array.view().try_into()
    }
}

/// Borrows the same elements, in any layout. It fails beyond 16 axes.
impl<'a, T: Element, S: Data<Elem = T>, Dim: Dimension> TryFrom<&'a ArrayBase<S, Dim, T>>
    for View<'a, T>
{
    type Error = Error;

    fn try_from(array: &'a ArrayBase<S, Dim, T>) -> Result<Self> {
        array.view().try_into()
    }
}

/// Borrows the same elements, in any layout. It fails beyond 16 axes.
impl<'a, T: Element, Dim: Dimension> TryFrom<&'a mut ArrayRef<T, Dim>> for ViewMut<'a, T> {
    type Error = Error;

    fn try_from(array: &'a mut ArrayRef<T, Dim>) -> Result<Self> {
        array.view_mut().try_into()
    }
}

/// Borrows the same elements, in any layout. It fails beyond 16 axes.
///
/// An `ArcArray` or a `CowArray` that shares its elements takes a copy first, as for any write.
impl<'a, T: Element, S: DataMut<Elem = T>, Dim: Dimension> TryFrom<&'a mut ArrayBase<S, Dim, T>>
    for ViewMut<'a, T>
{
    type Error = Error;

    fn try_from(array: &'a mut ArrayBase<S, Dim, T>) -> Result<Self> {
        array.view_mut().try_into()
    }
}

/// Takes over the tensor's memory.
impl<T: Element> From<Tensor<T>> for ArrayD<T> {
    fn from(tensor: Tensor<T>) -> Self {
        let shape = ndarray::IxDyn(tensor.shape());
        let elements = tensor.into_vec().expect("the CPU gives up its own buffer");
        Self::from_shape_vec(shape, elements).expect("a tensor's shape is within ndarray's limits")
    }
}

/// Takes over the tensor's memory. It fails unless the tensor has `N` axes.
impl<T: Element, const N: usize> TryFrom<Tensor<T>> for Array<T, Fixed<N>>
where
    Fixed<N>: Dimension,
{
    type Error = Error;

    fn try_from(tensor: Tensor<T>) -> Result<Self> {
        with_axes(ArrayD::from(tensor), "Array::try_from")
    }
}

macro_rules! array_views {
    ($($view:ident => $array:ident),*) => {$(
        /// Borrows the same elements, in any layout. It fails unless the view has `N` axes.
        impl<'a, T: Element, const N: usize> TryFrom<$view<'a, T>> for $array<'a, T, Fixed<N>>
        where
            Fixed<N>: Dimension,
        {
            type Error = Error;

            fn try_from(view: $view<'a, T>) -> Result<Self> {
                with_axes(view.into(), concat!(stringify!($array), "::try_from"))
            }
        }
    )*};
}

array_views!(View => ArrayView, ViewMut => ArrayViewMut);

fn with_axes<S: RawData, const N: usize>(
    array: ArrayBase<S, ndarray::IxDyn>,
    call: &'static str,
) -> Result<ArrayBase<S, Fixed<N>>>
where
    Fixed<N>: Dimension,
{
    if array.ndim() != N {
        return Err(Cause::AxisCount(array.shape().to_vec(), N).during(call));
    }
    Ok(array.into_dimensionality().expect("it has this many axes"))
}
