//! How one op calls another.

use super::cast::cast_tangent;
use super::{Context, Lanes, Lanewise};
use crate::element::Scalar;
use opsmith_lang::ir::uses::Uses;
use opsmith_lang::ir::{Op, Signature};
use opsmith_lang::middle::lost_gradient::Summary;

/// An op, as other ops see it.
pub trait Declared {
    const OP: &'static Op<'static>;
    const SIGNATURE: &'static Signature<'static>;
    /// What its value does, callees included.
    const VALUE_USES: Uses;
    /// The same, with its gradients and requirements.
    const USES: Uses;
    const SUMMARY: &'static Summary<'static>;
    /// Roughly how many vector instructions its value takes.
    const COST: u64;
    /// Has a method `call`, with the op's own type parameters and arguments.
    type Callable<L: Lanes, M>;
    fn callable<L: Lanes, M>(context: Context<L>, mode: M) -> Self::Callable<L, M>;
}

/// What a call from one op to another asks for.
pub trait Mode<L: Lanes> {
    const IS_PRIMAL: bool = false;
    /// The argument that has a tangent.
    const ALONG: usize = usize::MAX;
    fn seed<T: Scalar>(self, context: Context<L>) -> Lanewise<T, L>;
}

/// Asks for the outputs.
pub struct Primal;

/// Asks for the outputs' tangents, given that of argument `ARG`.
pub struct Along<const ARG: usize, S: Scalar, L: Lanes>(pub Lanewise<S, L>);

impl<L: Lanes> Mode<L> for Primal {
    const IS_PRIMAL: bool = true;

    fn seed<T: Scalar>(self, context: Context<L>) -> Lanewise<T, L> {
        Lanewise::splat(context.lanes(), T::default())
    }
}

impl<const ARG: usize, S: Scalar, L: Lanes> Mode<L> for Along<ARG, S, L> {
    const ALONG: usize = ARG;

    #[inline(always)]
    fn seed<T: Scalar>(self, _: Context<L>) -> Lanewise<T, L> {
        cast_tangent(self.0)
    }
}

/// A `&mut` argument of a call between ops.
pub struct Mut<V>(pub V);
