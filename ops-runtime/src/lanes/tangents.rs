//! The primitives of a derivative, on the tangents of all its directions at once.

use super::control::Bundle;
use super::directions::{Directions, Off};
use super::{Context, LaneType, Lanes, Lanewise, cast, primitives};
use crate::element::Scalar;
use crate::element::class::Num;

/// The tangents of one value, along each direction that it moves with.
#[derive(Clone, Copy)]
pub struct Tangents<T: LaneType, D: Directions, L: Lanes> {
    lanes: L,
    each: D::Of<Lanewise<T, L>>,
}

impl<T: LaneType, D: Directions, L: Lanes> Tangents<T, D, L> {
    #[inline(always)]
    pub(super) fn update<U: LaneType>(
        &mut self,
        with: &Tangents<U, D, L>,
        update: impl Fn(&mut Lanewise<T, L>, &Lanewise<U, L>) + Copy,
    ) {
        D::update(&mut self.each, &with.each, update);
    }

    #[inline(always)]
    pub(super) fn map<U: LaneType>(
        &self,
        map: impl Fn(&Lanewise<T, L>) -> Lanewise<U, L> + Copy,
    ) -> Tangents<U, D, L> {
        let each = once(
            self.lanes,
            #[inline(always)]
            || D::map(&self.each, map),
        );
        Tangents {
            lanes: self.lanes,
            each,
        }
    }

    /// Along each of the directions `E`, with zero where neither has a tangent.
    #[inline(always)]
    fn merge<Other: Directions, E: Directions>(
        &self,
        other: &Tangents<T, Other, L>,
        both: impl Fn(&Lanewise<T, L>, &Lanewise<T, L>) -> Lanewise<T, L> + Copy,
    ) -> Tangents<T, E, L> {
        let lanes = self.lanes;
        let each = once(
            lanes,
            #[inline(always)]
            || {
                E::merge::<D, Other, _>(
                    &self.each,
                    &other.each,
                    both,
                    #[inline(always)]
                    || Bundle::zero(lanes),
                )
            },
        );
        Tangents { lanes, each }
    }
}

/// Has LLVM simplify `code` once, with the instruction set enabled, and not again wherever it is inlined.
#[inline(always)]
fn once<L: Lanes, R>(lanes: L, code: impl FnOnce() -> R) -> R {
    if cfg!(debug_assertions) {
        code()
    } else {
        lanes.enable(code)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn pack<D: Directions, T: LaneType, L: Lanes>(
    context: Context<L>,
    each: D::Of<Lanewise<T, L>>,
) -> Tangents<T, D, L> {
    Tangents {
        lanes: context.lanes(),
        each,
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn unpack<D: Directions, T: LaneType, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> D::Of<Lanewise<T, L>> {
    tangents.each
}

/// The same tangents, with a zero along each direction that is new.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn widen<E: Directions, T: LaneType, D: Directions, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> Tangents<T, E, L> {
    tangents.merge(
        &Tangents::<T, Off, L> {
            lanes: tangents.lanes,
            each: (),
        },
        |&own, _| own,
    )
}

/// The tangents of a value of this type that doesn't move.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn zero<D: Directions, T: LaneType, L: Lanes>(value: Lanewise<T, L>) -> Tangents<T, D, L> {
    Bundle::zero(value.lanes)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn neg<T: Num + Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<T, D, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        #[inline(always)]
        |&tangent| primitives::neg(tangent),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cast_tangent<To: Scalar, From: Scalar, D: Directions, L: Lanes>(
    tangents: Tangents<From, D, L>,
) -> Tangents<To, D, L> {
    tangents.map(
        #[inline(always)]
        |&tangent| cast::cast_tangent(tangent),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn chain_mul<T: Scalar, D: Directions, L: Lanes>(
    context: Context<L>,
    tangents: Tangents<T, D, L>,
    slope: Lanewise<T, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        #[inline(always)]
        |&tangent| primitives::chain_mul(context, tangent, slope),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn chain_div<T: Scalar, D: Directions, L: Lanes>(
    context: Context<L>,
    tangents: Tangents<T, D, L>,
    divisor: Lanewise<T, L>,
) -> Tangents<T, D, L> {
    tangents.map(
        #[inline(always)]
        |&tangent| primitives::chain_div(context, tangent, divisor),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_tangents<T: Scalar, A: Directions, B: Directions, D: Directions, L: Lanes>(
    a: Tangents<T, A, L>,
    b: Tangents<T, B, L>,
) -> Tangents<T, D, L> {
    a.merge(
        &b,
        #[inline(always)]
        |&a, &b| primitives::add_tangents(a, b),
    )
}

impl<T: LaneType, D: Directions, L: Lanes> Bundle<L> for Tangents<T, D, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn zero(lanes: L) -> Self {
        widen(Tangents::<T, Off, L> { lanes, each: () })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self {
        then.merge(
            &otherwise,
            #[inline(always)]
            |&then, &otherwise| Bundle::select(condition, then, otherwise),
        )
    }
}
