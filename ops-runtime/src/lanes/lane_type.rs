//! What a lane can hold: a number, or a [compound](opsmith_lang::ir::Kind) of them that passes between ops.

use super::cast::cast_tangent;
use super::control::Bundle;
use super::lookup::Table;
use super::same_type::same_type;
use super::{Lanes, Lanewise, Register, RegisterOf};
use crate::element::Scalar;

type Single<T, L> = Lanewise<T, <L as Lanes>::Single>;

#[diagnostic::on_unimplemented(
    message = "an op can't hold a `{Self}`",
    label = "expected a number, a `bool`, an array, an `Option`, or a tuple of up to 12"
)]
pub trait LaneType: Copy + 'static {
    type Registers<L: Lanes>: Copy;

    fn zero<L: Lanes>(lanes: L) -> Self::Registers<L>;
    fn select<L: Lanes>(
        condition: Lanewise<bool, L>,
        then: Self::Registers<L>,
        otherwise: Self::Registers<L>,
    ) -> Self::Registers<L>;
    /// What one lane holds, in every lane of `to`.
    fn splat_lane<L: Lanes, To: Lanes>(
        all: &Self::Registers<L>,
        lane: usize,
        to: To,
    ) -> Self::Registers<To>;
    fn set_lane<L: Lanes>(all: &mut Self::Registers<L>, lane: usize, one: Single<Self, L>);

    /// A tangent as a `To`, which it is, though the types of a call can't say so.
    #[inline(always)]
    fn tangent_as<To: LaneType, L: Lanes>(tangent: Lanewise<Self, L>) -> Lanewise<To, L> {
        same_type(tangent)
    }

    #[inline(always)]
    fn from_tangent<From: Scalar, L: Lanes>(tangent: Lanewise<From, L>) -> Lanewise<Self, L> {
        same_type(tangent)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> LaneType for T {
    type Registers<L: Lanes> = RegisterOf<T, L>;

    #[inline(always)]
    fn zero<L: Lanes>(lanes: L) -> RegisterOf<T, L> {
        Register::splat(lanes, T::default().into_item())
    }

    #[inline(always)]
    fn select<L: Lanes>(
        condition: Lanewise<bool, L>,
        then: RegisterOf<T, L>,
        otherwise: RegisterOf<T, L>,
    ) -> RegisterOf<T, L> {
        Register::select(condition.register, then, otherwise)
    }

    #[inline(always)]
    fn splat_lane<L: Lanes, To: Lanes>(
        all: &RegisterOf<T, L>,
        lane: usize,
        to: To,
    ) -> RegisterOf<T, To> {
        Register::splat(to, all.get(lane))
    }

    #[inline(always)]
    fn set_lane<L: Lanes>(all: &mut RegisterOf<T, L>, lane: usize, one: Single<T, L>) {
        all.set(lane, one.register.get(0));
    }

    #[inline(always)]
    fn tangent_as<To: LaneType, L: Lanes>(tangent: Lanewise<T, L>) -> Lanewise<To, L> {
        To::from_tangent(tangent)
    }

    #[inline(always)]
    fn from_tangent<From: Scalar, L: Lanes>(tangent: Lanewise<From, L>) -> Lanewise<T, L> {
        cast_tangent(tangent)
    }
}

/// A type with fields, each of which has its lanes.
macro_rules! with_fields {
    ([$($T:ident)*] $Whole:ty, $($field:tt: $Field:ty),*) => {
        #[diagnostic::do_not_recommend]
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($T: LaneType),*> LaneType for $Whole {
            type Registers<L: Lanes> = ($(Lanewise<$Field, L>,)*);

            #[inline(always)]
            fn zero<L: Lanes>(lanes: L) -> Self::Registers<L> {
                ($(<Lanewise<$Field, L>>::zero(lanes),)*)
            }

            #[inline(always)]
            fn select<L: Lanes>(condition: Lanewise<bool, L>, then: Self::Registers<L>, otherwise: Self::Registers<L>) -> Self::Registers<L> {
                ($(Bundle::select(condition, then.$field, otherwise.$field),)*)
            }

            #[inline(always)]
            fn splat_lane<L: Lanes, To: Lanes>(all: &Self::Registers<L>, lane: usize, to: To) -> Self::Registers<To> {
                ($(all.$field.splat_lane(lane, to),)*)
            }

            #[inline(always)]
            fn set_lane<L: Lanes>(all: &mut Self::Registers<L>, lane: usize, one: Single<Self, L>) {
                $(all.$field.set(lane, one.register.$field);)*
            }
        }
    };
}

/// Calls a macro for each length of tuple that is a [`LaneType`], with each position and two names for types.
macro_rules! for_each_tuple {
    ($each:ident) => {
        for_each_tuple!($each [] 0 T0 U0 1 T1 U1 2 T2 U2 3 T3 U3 4 T4 U4 5 T5 U5 6 T6 U6 7 T7 U7 8 T8 U8 9 T9 U9 10 T10 U10 11 T11 U11);
    };
    ($each:ident [$($so_far:tt)*]) => {
        $each!($($so_far)*);
    };
    ($each:ident [$($so_far:tt)*] $field:tt $T:ident $U:ident $($rest:tt)*) => {
        $each!($($so_far)*);
        for_each_tuple!($each [$($so_far)* $field $T $U] $($rest)*);
    };
}
pub(super) use for_each_tuple;

macro_rules! tuple {
    ($($field:tt $T:ident $U:ident)*) => {
        with_fields!([$($T)*] ($($T,)*), $($field: $T),*);
    };
}

for_each_tuple!(tuple);
with_fields!([T] Option<T>, 0: bool, 1: T);
with_fields!([T] Table<T>, 0: T, 1: u32, 2: u64);

#[diagnostic::do_not_recommend]
impl<T: LaneType, const N: usize> LaneType for [T; N] {
    type Registers<L: Lanes> = [Lanewise<T, L>; N];

    #[inline(always)]
    fn zero<L: Lanes>(lanes: L) -> Self::Registers<L> {
        [Bundle::zero(lanes); N]
    }

    #[inline(always)]
    fn select<L: Lanes>(
        condition: Lanewise<bool, L>,
        then: Self::Registers<L>,
        mut otherwise: Self::Registers<L>,
    ) -> Self::Registers<L> {
        for item in 0..N {
            otherwise[item] = Bundle::select(condition, then[item], otherwise[item]);
        }
        otherwise
    }

    #[inline(always)]
    fn splat_lane<L: Lanes, To: Lanes>(
        all: &Self::Registers<L>,
        lane: usize,
        to: To,
    ) -> Self::Registers<To> {
        let mut items = <Self as LaneType>::zero(to);
        for item in 0..N {
            items[item] = all[item].splat_lane(lane, to);
        }
        items
    }

    #[inline(always)]
    fn set_lane<L: Lanes>(all: &mut Self::Registers<L>, lane: usize, one: Single<Self, L>) {
        for (all, one) in all.iter_mut().zip(one.register) {
            all.set(lane, one);
        }
    }
}
