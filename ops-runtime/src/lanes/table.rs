//! The user's constants and tables.

use super::cast::cast;
use super::primitives::{bit_or, less, shift_left};
use super::{Context, Item, Lanes, Lanewise, permute};
use crate::element::class::{Float, Int};
use crate::element::{Compute, Scalar, convert, dtype_of, to_number};
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use opsmith_lang::{DType, Number};
use std::marker::PhantomData;

/// A type that a constant can have.
#[diagnostic::on_unimplemented(
    message = "an op can't read a constant of type `{Self}`",
    label = "expected a number or a `bool`",
    note = "an array is read by an index, as in `TABLE[i]`"
)]
pub trait Constant: Copy + 'static {
    type Scalar: Scalar;
    fn scalar(self) -> Self::Scalar;
}

macro_rules! constants {
    ($($element:ty),*; $($sized:ty => $fixed:ty),*) => {
        $(#[diagnostic::do_not_recommend] impl Constant for $element {
            type Scalar = Compute<Self>;
            #[inline(always)]
            fn scalar(self) -> Self::Scalar { convert(self) }
        })*
        $(#[diagnostic::do_not_recommend] impl Constant for $sized {
            type Scalar = $fixed;
            #[inline(always)]
            fn scalar(self) -> $fixed { self as $fixed }
        })*
    };
}

constants!(F8E4M3, F8E5M2, f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool; usize => u64, isize => i64);

/// Reads a constant at compile time, when no trait's method can be called.
pub struct Whole<E>(pub E);

macro_rules! wholes {
    ($($whole:ty => $fixed:ty),*; $($float:ty),*) => {
        $(impl Whole<$whole> {
            pub const fn number(self) -> Option<Number> {
                Some(Number::from_int(dtype_of::<$fixed>(), self.0 as i128))
            }
        })*
        $(impl Whole<$float> {
            pub const fn number(self) -> Option<Number> {
                None
            }
        })*
    };
}

wholes! {
    i8 => i8, i16 => i16, i32 => i32, i64 => i64, isize => i64, bool => bool,
    u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => u64;
    F8E4M3, F8E5M2, f16, bf16, f32, f64
}

/// What arithmetic on constants came to. It is read as a table of one item is.
pub struct Combined(pub f32);

impl Combined {
    #[inline(always)]
    pub fn splat<L: Lanes>(self, context: Context<L>) -> Lanewise<f32, L> {
        Lanewise::splat(context.lanes(), self.0)
    }

    pub fn numbers(self) -> (DType, Vec<Number>) {
        (DType::F32, vec![to_number(self.0)])
    }
}

/// A type that a table can have.
#[diagnostic::on_unimplemented(
    message = "an op can't index a constant of type `{Self}`",
    label = "expected an array of numbers"
)]
pub trait Items {
    type Item;
    fn items(&self) -> &[Self::Item];
}

impl<E, const N: usize> Items for [E; N] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        self
    }
}

impl<E, const N: usize> Items for &[E; N] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        *self
    }
}

impl<E> Items for &[E] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        self
    }
}

/// A constant of type `Self` can stand where a `T` is needed.
#[diagnostic::on_unimplemented(
    message = "expected `{T}`, found a constant of type `{Self}`",
    label = "convert it with `as {T}`",
    note = "only an `f64` constant takes the float type that it needs"
)]
pub trait Adapts<T> {}

#[diagnostic::do_not_recommend]
impl<T: Float> Adapts<T> for f64 {}

macro_rules! rigid {
    ($($ty:ty),*) => {$(#[diagnostic::do_not_recommend] impl Adapts<$ty> for $ty {})*};
}

rigid!(f32, i8, i16, i32, i64, u8, u16, u32, u64, bool);

/// Constants of type `E`, read as `T`.
pub struct Table<E: 'static, T>(&'static [E], PhantomData<T>);

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn constant<E: Constant>(value: &'static E) -> Table<E, E::Scalar> {
    Table(std::slice::from_ref(value), PhantomData)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn table<A: Items<Item = E>, E: Constant>(items: &'static A) -> Table<E, E::Scalar> {
    Table(items.items(), PhantomData)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn adapt<E, From: Adapts<To>, To>(table: Table<E, From>) -> Table<E, To> {
    Table(table.0, PhantomData)
}

// With the bound on each method, a bad constant gives the error that `constant` gave, once.
impl<E, T: Scalar> Table<E, T> {
    #[inline(always)]
    pub fn is_f64(&self) -> bool {
        T::DTYPE.is(DType::F64)
    }

    /// The item at a clamped index, or zero if there is none.
    #[inline(always)]
    fn item(&self, index: impl Scalar) -> T
    where
        E: Constant,
    {
        if self.0.is_empty() {
            return T::default();
        }
        let clamped = index.into_int().clamp(0, self.0.len() as i128 - 1);
        convert(self.0[clamped as usize].scalar())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat<L: Lanes>(self, context: Context<L>) -> Lanewise<T, L>
    where
        E: Constant,
    {
        Lanewise::splat(context.lanes(), self.item(0))
    }

    /// For an index that is the same in every lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat_item<I: Int + Scalar, L: Lanes>(self, index: Lanewise<I, L>) -> Lanewise<T, L>
    where
        E: Constant,
    {
        Lanewise::splat(index.lanes, self.item(index.lane(0)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn gather<I: Int + Scalar, L: Lanes>(self, index: Lanewise<I, L>) -> Lanewise<T, L>
    where
        E: Constant,
    {
        if const { permute::capacity(L::VECTOR_BYTES) > 0 && !T::DTYPE.is(DType::Bool) }
            && (1..=permute::capacity(L::VECTOR_BYTES)).contains(&self.0.len())
        {
            let (zero, last) = (index.whole(0), index.whole(self.0.len() as i128 - 1));
            let index = cast::<u32, I, L>(
                less(index, zero).choose(zero, less(last, index).choose(last, index)),
            );
            let low = self.words::<0, L>(index);
            return if const { T::DTYPE.size() == 8 } {
                let high = shift_left(
                    cast::<u64, u32, L>(self.words::<32, L>(index)),
                    index.whole::<u32>(32),
                );
                bit_or(cast(low), high).reinterpret()
            } else {
                low.reinterpret()
            };
        }
        Lanewise::build(index.lanes, |lane| self.item(index.lane(lane)))
    }

    /// 32 bits of the item at each index, from bit `FIRST` of what a lane holds.
    #[inline(always)]
    fn words<const FIRST: u32, L: Lanes>(&self, index: Lanewise<u32, L>) -> Lanewise<u32, L>
    where
        E: Constant,
    {
        index.holding(L::look_up(
            &inlined(
                #[inline(always)]
                |item| (self.item(item as u64).into_item().bits() >> FIRST) as u32,
            ),
            self.0.len(),
            index.register,
        ))
    }

    pub fn numbers(self) -> (DType, Vec<Number>)
    where
        E: Constant,
    {
        (
            T::DTYPE,
            (0..self.0.len() as u64)
                .map(|index| self.item(index).into_number())
                .collect(),
        )
    }
}

/// Gives a closure a place where it may have an attribute.
#[inline(always)]
fn inlined<F: Fn(usize) -> u32>(closure: F) -> F {
    closure
}
