//! How one op calls another.

use super::control::Bundle;
use super::directions::{Directions, Off, Or};
use super::tangents::{Tangents, widen};
use super::{CodeSize, Context, LaneType, Lanes, Lanewise};
use opsmith_lang::ir::uses::Uses;
use opsmith_lang::ir::{Op, Signature};
use opsmith_lang::middle::lost_gradient::Summary;
use opsmith_lang::middle::rows::uniformity;
use std::marker::PhantomData;

/// An op, as other ops see it.
pub trait Declared {
    const OP: &'static Op<'static>;
    const SIGNATURE: &'static Signature<'static>;
    /// The arguments that it was written with.
    const ARITY: usize;
    /// Reads that of each callee. Other constants that read their callees' read it first, so rustc reports a cycle of
    /// calls once, and by this name.
    const OPS_CANNOT_CALL_EACH_OTHER_SO_USE_A_LOOP: ();
    /// What its value does, callees included.
    const VALUE_USES: Uses;
    /// The same, with its gradients and requirements.
    const USES: Uses;
    const SUMMARY: &'static Summary<'static>;
    const UNIFORMITY: &'static uniformity::Summary<'static> =
        &uniformity::Summary::elementwise(Self::SIGNATURE);
    /// Roughly how many vector instructions its value takes.
    const COST: u64;
    const SIZE: CodeSize;
    /// Has a method `call`, with the op's own type parameters and arguments.
    type Callable<L: Lanes, M>;
    fn callable<L: Lanes, M>(context: Context<L>, mode: M) -> Self::Callable<L, M>;
}

/// What a call from one op to another asks for: the outputs if `Wanted` is `On`, and their tangents given the `seeds`.
#[derive(Clone, Copy)]
pub struct Request<Wanted, S, const OUTLINED: bool> {
    pub seeds: S,
    wanted: PhantomData<Wanted>,
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn request<Wanted: Directions, S, const OUTLINED: bool>(
    seeds: S,
) -> Request<Wanted::Any, S, OUTLINED> {
    Request {
        seeds,
        wanted: PhantomData,
    }
}

impl<Wanted, S, const OUTLINED: bool> Request<Wanted, S, OUTLINED> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_seeds<New>(&self, seeds: New) -> Request<Wanted, New, OUTLINED> {
        Request {
            seeds,
            wanted: PhantomData,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn inlined(self) -> Request<Wanted, S, false> {
        Request {
            seeds: self.seeds,
            wanted: PhantomData,
        }
    }
}

/// The tangents of a call's arguments or results, as a list of pairs. `()` is a value that has none, or the end.
pub trait TangentList<L: Lanes>: Copy {
    type First: Directions;
    type Rest: TangentList<L>;
    /// The directions that any of them has.
    type All: Directions;
    fn first<T: LaneType>(self, context: Context<L>) -> Tangents<T, Self::First, L>;
    fn rest(self) -> Self::Rest;
}

impl<L: Lanes> TangentList<L> for () {
    type First = Off;
    type Rest = ();
    type All = Off;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first<T: LaneType>(self, context: Context<L>) -> Tangents<T, Off, L> {
        Bundle::zero(context.lanes())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rest(self) {}
}

impl<L: Lanes, R: TangentList<L>> TangentList<L> for ((), R) {
    type First = Off;
    type Rest = R;
    type All = R::All;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first<T: LaneType>(self, context: Context<L>) -> Tangents<T, Off, L> {
        ().first(context)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rest(self) -> R {
        self.1
    }
}

impl<S: LaneType, D: Directions, L: Lanes, R: TangentList<L>> TangentList<L>
    for (Tangents<S, D, L>, R)
{
    type First = D;
    type Rest = R;
    type All = Or<D, R::All>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first<T: LaneType>(self, _: Context<L>) -> Tangents<T, D, L> {
        self.0.map(
            #[inline(always)]
            |&tangent| S::tangent_as(tangent),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rest(self) -> R {
        self.1
    }
}

/// The first tangents of a list, which are those of `_value`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn first_of<T: LaneType, D: Directions, L: Lanes>(
    context: Context<L>,
    list: impl TangentList<L>,
    _value: Lanewise<T, L>,
) -> Tangents<T, D, L> {
    widen(list.first(context))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn rest_of<L: Lanes, List: TangentList<L>>(_: Context<L>, list: List) -> List::Rest {
    list.rest()
}

/// A `&mut` argument of a call between ops.
pub struct Mut<V>(pub V);
