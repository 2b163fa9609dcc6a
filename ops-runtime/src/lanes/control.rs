//! Branches and loops, for lanes that may disagree.

use super::{Context, LaneType, Lanes, Lanewise, RareFlag};
use crate::element::Scalar;
use crate::element::class::Int;
use opsmith_lang::ir::Class;
use std::hint::black_box;
use std::mem::MaybeUninit;

/// Values in a tree of pairs.
pub trait Bundle<L: Lanes>: Copy {
    fn zero(lanes: L) -> Self;
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self;
}

impl<L: Lanes> Bundle<L> for () {
    #[inline(always)]
    fn zero(_: L) {}
    #[inline(always)]
    fn select(_: Lanewise<bool, L>, (): (), (): ()) {}
}

impl<T: LaneType, L: Lanes> Bundle<L> for Lanewise<T, L> {
    #[inline(always)]
    fn zero(lanes: L) -> Self {
        let register = T::zero(lanes);
        Self { lanes, register }
    }
    #[inline(always)]
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self {
        condition.holding(T::select(condition, then.register, otherwise.register))
    }
}

impl<L: Lanes, A: Bundle<L>, B: Bundle<L>> Bundle<L> for (A, B) {
    #[inline(always)]
    fn zero(lanes: L) -> Self {
        (A::zero(lanes), B::zero(lanes))
    }
    #[inline(always)]
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self {
        (
            A::select(condition, then.0, otherwise.0),
            B::select(condition, then.1, otherwise.1),
        )
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn select<L: Lanes, B: Bundle<L>>(condition: Lanewise<bool, L>, then: B, otherwise: B) -> B {
    B::select(condition, then, otherwise)
}

/// The value of the first lane.
#[inline(always)]
pub fn first_lane<T: LaneType, L: Lanes>(value: Lanewise<T, L>) -> Lanewise<T, L::Single> {
    value.splat_lane(0, value.lanes.single())
}

/// One lane's value, in all of them.
#[inline(always)]
pub fn spread<T: LaneType, L: Lanes>(
    context: Context<L>,
    value: Lanewise<T, L::Single>,
) -> Lanewise<T, L> {
    value.splat_lane(0, context.lanes())
}

/// Stands for results that nothing wants.
#[inline(always)]
pub fn skipped<L: Lanes, B: Bundle<L>>(context: Context<L>) -> B {
    B::zero(context.lanes())
}

/// Runs `code` in a function of its own, which every call that has the same `code` shares.
#[inline(always)]
pub fn outlined<L: Lanes, R>(context: Context<L>, code: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn call<L: Lanes, R>(lanes: L, code: impl FnOnce() -> R) -> R {
        lanes.enable(code)
    }
    call(context.lanes(), code)
}

/// Has the function that it is in align its stack. LLVM otherwise spills vectors across cache lines, or even pages.
#[inline(always)]
pub(crate) fn align_stack() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code, reason = "only its place matters")] u8);
    if !cfg!(debug_assertions) {
        black_box(&mut MaybeUninit::<Line>::uninit());
    }
}

#[inline(always)]
pub fn has_type<T: Scalar, L: Lanes>(_: &Lanewise<T, L>, class: Class) -> bool {
    class.contains(T::DTYPE)
}

/// The `usual` results, but in the active lanes those of `rare`, which runs only if there are any.
///
/// A short branch is part of every loop. A long one is a call, and a fast loop leaves it to the full loop.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn rarely<const IS_SHORT: bool, L: Lanes, R: Bundle<L>>(
    context: Context<L>,
    usual: R,
    rare: impl Fn(Context<L>) -> R,
) -> R {
    if const { L::RareFlag::IS_FAST_PATH && !IS_SHORT } {
        context.flag.raise_if(L::any(context.active.register));
        return usual;
    }
    if !L::any(context.active.register) {
        return usual;
    }
    let results = if const { IS_SHORT || cfg!(debug_assertions) } {
        rare(context)
    } else {
        // Copying here keeps the captured values in registers on the usual path.
        let copies = &(context, rare);
        outlined(
            context,
            #[inline(always)]
            || {
                align_stack();
                copies.1(copies.0)
            },
        )
    };
    R::select(context.active, results, usual)
}

/// The counter of a `for`, whose bounds are the same in every lane.
pub struct Steps<T: Scalar, L: Lanes> {
    start: Lanewise<T, L>,
    next: i64,
    direction: i64,
    remaining: u64,
}

impl<T: Int + Scalar, L: Lanes> Steps<T, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(
        start: Lanewise<T, L>,
        end: Lanewise<T, L>,
        inclusive: bool,
        reversed: bool,
    ) -> Self {
        let first = start.lane(0).into_int();
        let last = end.lane(0).into_int() - i128::from(!inclusive);
        let (next, direction) = if reversed { (last, -1) } else { (first, 1) };
        Self {
            start,
            next: next as i64,
            direction,
            remaining: if last < first {
                0
            } else {
                (last - first + 1) as u64
            },
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn advance(&mut self) -> Option<Lanewise<T, L>> {
        if self.remaining == 0 {
            return None;
        }
        let counter = T::from_int(self.next.into());
        (self.remaining, self.next) = (self.remaining - 1, self.next.wrapping_add(self.direction));
        Some(Lanewise::splat(self.start.lanes, counter))
    }
}
