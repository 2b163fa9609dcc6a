//! The primitives of a derivative, on the tangents of all its directions at once.

use super::control::Bundle;
use super::directions::{Directions, Off};
use super::{Context, Lanes, Lanewise, cast, primitives};
use crate::element::Scalar;
use crate::element::class::Num;

/// The tangents of one value, along each direction that it moves with.
#[derive(Clone, Copy)]
pub struct Tangents<T: Scalar, D: Directions, L: Lanes> {
    lanes: L,
    each: D::Of<Lanewise<T, L>>,
}

impl<T: Scalar, D: Directions, L: Lanes> Tangents<T, D, L> {
    /// Along each of the directions `E`, with zero for a tangent that isn't there.
    #[inline(always)]
    fn map<U: Scalar, E: Directions, M: Lanes>(
        self,
        lanes: M,
        map: impl Fn(Lanewise<T, L>) -> Lanewise<U, M> + Copy,
    ) -> Tangents<U, E, M> {
        let each = E::zip::<D, Off, _, (), _>(
            self.each,
            (),
            #[inline(always)]
            move |tangent, _| match tangent {
                Some(tangent) => map(tangent),
                None => Bundle::zero(lanes),
            },
        );
        Tangents { lanes, each }
    }

    /// Along each of the directions `E`, which one of the two has.
    #[inline(always)]
    fn merge<Other: Directions, E: Directions>(
        self,
        other: Tangents<T, Other, L>,
        merge: impl Fn(Lanewise<T, L>, Lanewise<T, L>) -> Lanewise<T, L> + Copy,
    ) -> Tangents<T, E, L> {
        let lanes = self.lanes;
        let each = E::zip::<D, Other, _, _, _>(
            self.each,
            other.each,
            #[inline(always)]
            move |a, b| match (a, b) {
                (Some(a), Some(b)) => merge(a, b),
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => Bundle::zero(lanes),
            },
        );
        Tangents { lanes, each }
    }
}

#[inline(always)]
pub fn pack<D: Directions, T: Scalar, L: Lanes>(
    context: Context<L>,
    each: D::Of<Lanewise<T, L>>,
) -> Tangents<T, D, L> {
    Tangents {
        lanes: context.lanes(),
        each,
    }
}

#[inline(always)]
pub fn unpack<E: Directions, T: Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> E::Of<Lanewise<T, L>> {
    widen::<E, T, D, L>(tangents).each
}

/// The same tangents, with a zero along each direction that is new.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn widen<E: Directions, T: Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> Tangents<T, E, L> {
    tangents.map(tangents.lanes, std::convert::identity)
}

/// The tangents of a value of this type that doesn't move.
#[inline(always)]
pub fn zero<D: Directions, T: Scalar, L: Lanes>(value: Lanewise<T, L>) -> Tangents<T, D, L> {
    Bundle::zero(value.lanes)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn neg<T: Num + Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        tangents.lanes,
        #[inline(always)]
        |tangent| primitives::neg(tangent),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cast_tangent<To: Scalar, From: Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<From, D, L>,
) -> Tangents<To, D, L> {
    tangents.map(
        tangents.lanes,
        #[inline(always)]
        |tangent| cast::cast_tangent(tangent),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn chain_mul<T: Scalar, D: Directions, L: Lanes>(
    context: Context<L>,
    tangents: Tangents<T, D, L>,
    slope: Lanewise<T, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        tangents.lanes,
        #[inline(always)]
        move |tangent| primitives::chain_mul(context, tangent, slope),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn chain_div<T: Scalar, D: Directions, L: Lanes>(
    context: Context<L>,
    tangents: Tangents<T, D, L>,
    divisor: Lanewise<T, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        tangents.lanes,
        #[inline(always)]
        move |tangent| primitives::chain_div(context, tangent, divisor),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_tangents<T: Scalar, A: Directions, B: Directions, D: Directions, L: Lanes>(
    a: Tangents<T, A, L>,
    b: Tangents<T, B, L>,
) -> Tangents<T, D, L> {
    a.merge(
        b,
        #[inline(always)]
        |a, b| primitives::add_tangents(a, b),
    )
}

impl<T: Scalar, D: Directions, L: Lanes> Bundle<L> for Tangents<T, D, L> {
    type Lane = Tangents<T, D, L::Single>;

    #[inline(always)]
    fn zero(lanes: L) -> Self {
        widen(Tangents::<T, Off, L> { lanes, each: () })
    }

    #[inline(always)]
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self {
        then.merge(
            otherwise,
            #[inline(always)]
            move |then, otherwise| condition.choose(then, otherwise),
        )
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> Self::Lane {
        self.map(
            self.lanes.single(),
            #[inline(always)]
            move |tangent| Bundle::get(&tangent, lane),
        )
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, values: Self::Lane) {
        let lanes = self.lanes;
        self.each = D::zip::<D, D, _, _, _>(
            self.each,
            values.each,
            #[inline(always)]
            move |all: Option<Lanewise<T, L>>, one| {
                let mut all = all.unwrap_or(Bundle::zero(lanes));
                one.into_iter().for_each(|one| all.set(lane, one));
                all
            },
        );
    }
}
