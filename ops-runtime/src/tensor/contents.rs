//! What tensors and views tell of their elements, and how they compare.

use crate::element::{Compute, convert};
use crate::error::Cause;
use crate::{Device, Element, Result, Tensor, View, ViewMut};

macro_rules! contents {
    ($($ty:ty),*) => {$(
        impl<T: Element, D: Device> $ty {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.raw().layout.count()
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// How many elements apart the neighbours along each axis are. It is 0 where there are none.
            pub fn strides(&self) -> &[isize] {
                self.raw().layout.strides()
            }

            /// The only element. It fails if there are more, or none.
            pub fn item(&self) -> Result<T> {
                match self.len() {
                    1 => Ok(self.to_vec().map_err(|error| error.renamed("item"))?[0]),
                    _ => Err(Cause::NotOneElement(self.shape().to_vec()).during("item")),
                }
            }
        }
    )*};
}

contents!(Tensor<T, D>, View<'_, T, D>, ViewMut<'_, T, D>);

macro_rules! comparisons {
    ($($left:ty),*) => {$(
        comparisons!($left => Tensor<T>, View<'_, T>, ViewMut<'_, T>);
    )*};
    ($left:ty => $($right:ty),*) => {$(
        /// Whether the shapes are the same and the elements are equal, which a NaN never is.
        impl<T: Element> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                self.shape() == other.shape() && self.iter().zip(other.iter()).all(are_equal)
            }
        }
    )*};
}

comparisons!(Tensor<T>, View<'_, T>, ViewMut<'_, T>);

/// As the op `equal` compares them. The crate `float8` takes some NaNs for numbers.
fn are_equal<T: Element>((&a, &b): (&T, &T)) -> bool {
    convert::<T, Compute<T>>(a) == convert(b)
}
