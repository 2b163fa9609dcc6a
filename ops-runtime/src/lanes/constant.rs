//! The types that a user's constant can have, and how each is read into lanes.

use super::control::Bundle;
use super::lane_type::for_each_tuple;
use super::table::gather_numbers;
use super::{LaneType, Lanes, Lanewise};
use crate::element::class::Int;
use crate::element::{Compute, Element, Scalar, convert, dtype_of};
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use opsmith_lang::ir::{Columns, Kind};
use opsmith_lang::{MAX_ARRAY, Number};

/// A type that a constant can have.
#[diagnostic::on_unimplemented(
    message = "an op can't read a constant of type `{Self}`",
    label = "expected a number or a `bool`, or a tuple, an array or an `Option` of those",
    note = "read a slice by an index and a struct by its fields, and give an enum's variant a constant of its own outside the op, as in `const FAST: u32 = Mode::Fast as u32;`"
)]
pub trait Constant: Copy + 'static {
    /// What it is, unless it adapts.
    type Held: LaneType;
    /// Itself. A type that isn't one has none, and so gives one error, and not another wherever it is read.
    type Same;
    fn same(items: &[Self]) -> &[Self::Same];
}

macro_rules! constant {
    ([$($generics:tt)*] $Written:ty => $Held:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Constant for $Written {
            type Held = $Held;
            type Same = Self;

            #[inline(always)]
            fn same(items: &[Self]) -> &[Self] {
                items
            }
        }
    };
}

/// One that is a number or a bool.
pub trait NumberConstant: Constant {
    fn number(self) -> impl Element;
}

macro_rules! numbers {
    ($($written:ty => $held:ty, $element:expr;)*) => {$(
        constant!([] $written => $held);

        impl NumberConstant for $written {
            #[inline(always)]
            fn number(self) -> impl Element {
                $element(self)
            }
        }
    )*};
    ($($element:ty),*) => {
        numbers!($($element => Compute<Self>, std::convert::identity;)*);
    };
}

numbers!(
    F8E4M3, F8E5M2, f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool
);
numbers! {
    usize => u64, |sized| sized as u64;
    isize => i64, |sized| sized as i64;
}

/// A constant of type `Self` can be read as a `T`, once the types have been checked.
pub trait ReadAs<T: LaneType>: Constant {
    fn splat<L: Lanes>(&self, lanes: L) -> Lanewise<T, L>;
    fn columns(items: Vec<Self>) -> Columns;

    #[inline(always)]
    fn gather<I: Int + Scalar, L: Lanes>(items: &[Self], index: Lanewise<I, L>) -> Lanewise<T, L> {
        let mut all: Lanewise<T, L> = Bundle::zero(index.lanes);
        for lane in 0..L::COUNT {
            if let Some(item) = clamped(items, index.lane(lane)) {
                all.set(lane, item.splat(index.lanes.single()));
            }
        }
        all
    }
}

#[inline(always)]
pub(super) fn clamped<E>(items: &[E], index: impl Scalar) -> Option<&E> {
    let last = items.len().checked_sub(1)?;
    Some(&items[index.into_int().clamp(0, last as i128) as usize])
}

impl<E: NumberConstant, T: Scalar> ReadAs<T> for E {
    #[inline(always)]
    fn splat<L: Lanes>(&self, lanes: L) -> Lanewise<T, L> {
        Lanewise::splat(lanes, convert(self.number()))
    }

    fn columns(items: Vec<Self>) -> Columns {
        let number = |item: Self| convert::<_, T>(item.number()).into_number();
        Columns::Leaf(T::DTYPE, items.into_iter().map(number).collect())
    }

    #[inline(always)]
    fn gather<I: Int + Scalar, L: Lanes>(items: &[Self], index: Lanewise<I, L>) -> Lanewise<T, L> {
        gather_numbers(items, index)
    }
}

constant!([E: Constant, const N: usize] [E; N] => [E::Held; N]);

impl<E: ReadAs<T>, T: LaneType, const N: usize> ReadAs<[T; N]> for [E; N] {
    #[inline(always)]
    fn splat<L: Lanes>(&self, lanes: L) -> Lanewise<[T; N], L> {
        let mut all: Lanewise<[T; N], L> = Bundle::zero(lanes);
        for (held, item) in all.register.iter_mut().zip(self) {
            *held = item.splat(lanes);
        }
        all
    }

    fn columns(items: Vec<Self>) -> Columns {
        const {
            assert!(
                0 < N && N <= MAX_ARRAY,
                "an op can't hold a constant array of this length: index it where it is named, as in `TABLE[i][j]`"
            )
        };
        let column = |at: usize| E::columns(items.iter().map(|item| item[at]).collect());
        Columns::Compound(Kind::Array, (0..N).map(column).collect())
    }
}

constant!([E: Constant] Option<E> => Option<E::Held>);

impl<E: ReadAs<T> + Default, T: LaneType> ReadAs<Option<T>> for Option<E> {
    #[inline(always)]
    fn splat<L: Lanes>(&self, lanes: L) -> Lanewise<Option<T>, L> {
        let is_some = Lanewise::splat(lanes, self.is_some());
        is_some.holding((is_some, self.unwrap_or_default().splat(lanes)))
    }

    fn columns(items: Vec<Self>) -> Columns {
        let flags = <bool as ReadAs<bool>>::columns(items.iter().map(Self::is_some).collect());
        let held = E::columns(items.into_iter().map(Self::unwrap_or_default).collect());
        Columns::Compound(Kind::Option, vec![flags, held])
    }
}

/// Reads a constant at compile time, when no trait's method can be called.
pub struct Whole<E>(pub E);

macro_rules! wholes {
    ($($whole:ty => $fixed:ty),*) => {$(
        impl Whole<$whole> {
            pub const fn number(self) -> Option<Number> {
                Some(Number::from_int(dtype_of::<$fixed>(), self.0 as i128))
            }
        }
    )*};
}

macro_rules! not_wholes {
    ($([$($generics:tt)*] $other:ty),*) => {$(
        impl<$($generics)*> Whole<$other> {
            pub const fn number(&self) -> Option<Number> {
                None
            }
        }
    )*};
}

wholes! {
    i8 => i8, i16 => i16, i32 => i32, i64 => i64, isize => i64, bool => bool,
    u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => u64
}
not_wholes!([] F8E4M3, [] F8E5M2, [] f16, [] bf16, [] f32, [] f64, [E] Option<E>, [E, const N: usize] [E; N]);

macro_rules! tuple {
    ($($field:tt $E:ident $T:ident)*) => {
        not_wholes!([$($E),*] ($($E,)*));

        constant!([$($E: Constant),*] ($($E,)*) => ($($E::Held,)*));

        #[allow(unused_variables)]
        impl<$($E: ReadAs<$T>, $T: LaneType),*> ReadAs<($($T,)*)> for ($($E,)*) {
            #[inline(always)]
            fn splat<L: Lanes>(&self, lanes: L) -> Lanewise<($($T,)*), L> {
                Lanewise { lanes, register: ($(self.$field.splat(lanes),)*) }
            }

            fn columns(items: Vec<Self>) -> Columns {
                Columns::Compound(Kind::Tuple, vec![$($E::columns(items.iter().map(|item| item.$field).collect())),*])
            }
        }
    };
}

for_each_tuple!(tuple);
