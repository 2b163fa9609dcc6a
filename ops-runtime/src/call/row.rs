//! How a signature and a call name a row.

use std::ops::RangeFull;

/// The argument that makes an op a row op: the elements that differ from this one only along some axes.
///
/// In a body it has `sum`, `mean`, `max`, `min`, `len` and `position`, and can be passed to another row op. A call on
/// tensors gives [`Axes`] in its place. It has no values, so a row op can't be called on plain numbers.
#[derive(Clone, Copy, Debug)]
pub enum Row {}

/// In a row op's signature, an input or an output with one value for each row. Its tensor has size 1 along the row's axes.
pub type PerRow<T> = T;

/// The axes of a row: one, such as `-1`, a list in any order, such as `[0, 2, 3]`, or `..` for all.
///
/// They are axes of the broadcast shape, and negative ones count from the end. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "expected the row's axes, found `{Self}`",
    note = "give one axis such as `-1`, a list such as `[0, 2]`, or `..` for all"
)]
pub trait Axes: AxisList {}

/// The private part of [`Axes`], which seals it.
pub(crate) trait AxisList {
    /// Visits each axis of a shape that has `rank` of them, as it was written.
    fn __each_axis(&self, rank: usize, visit: &mut dyn FnMut(i128));
}

impl Axes for RangeFull {}

impl AxisList for RangeFull {
    fn __each_axis(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        (0..rank as i128).for_each(visit);
    }
}

impl<A: Axes + ?Sized> Axes for &A {}

impl<A: AxisList + ?Sized> AxisList for &A {
    fn __each_axis(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        (**self).__each_axis(rank, visit);
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Axes for $integer {}

        impl AxisList for $integer {
            fn __each_axis(&self, _: usize, visit: &mut dyn FnMut(i128)) {
                visit(*self as i128);
            }
        }

        lists!(<> [$integer], <> Vec<$integer>, <N> [$integer; N]);
    )*};
}

macro_rules! lists {
    ($(<$($length:ident)?> $list:ty),*) => {$(
        impl<$(const $length: usize)?> Axes for $list {}

        impl<$(const $length: usize)?> AxisList for $list {
            fn __each_axis(&self, _: usize, visit: &mut dyn FnMut(i128)) {
                self.iter().for_each(|&axis| visit(axis as i128));
            }
        }
    )*};
}

// A bare literal is an `i32`.
integers!(i32, isize, usize);
