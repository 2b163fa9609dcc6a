//! Branches and loops, for lanes that may disagree.

use super::{Context, LaneType, Lanes, Lanewise, RareFlag};
use crate::element::Scalar;
use crate::element::class::Int;
use opsmith_lang::ir::Class;
use std::hint::black_box;

/// Values in a tree of pairs.
pub trait Bundle<L: Lanes>: Copy {
    /// The same values in one lane.
    type Lane;
    fn zero(lanes: L) -> Self;
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self;
    fn get(&self, lane: usize) -> Self::Lane;
    fn set(&mut self, lane: usize, values: Self::Lane);
}

impl<L: Lanes> Bundle<L> for () {
    type Lane = ();
    #[inline(always)]
    fn zero(_: L) {}
    #[inline(always)]
    fn select(_: Lanewise<bool, L>, (): (), (): ()) {}
    #[inline(always)]
    fn get(&self, _: usize) {}
    #[inline(always)]
    fn set(&mut self, _: usize, (): ()) {}
}

impl<T: LaneType, L: Lanes> Bundle<L> for Lanewise<T, L> {
    type Lane = Lanewise<T, L::Single>;
    #[inline(always)]
    fn zero(lanes: L) -> Self {
        let register = T::zero(lanes);
        Self { lanes, register }
    }
    #[inline(always)]
    fn select(condition: Lanewise<bool, L>, then: Self, otherwise: Self) -> Self {
        condition.holding(T::select(condition, then.register, otherwise.register))
    }
    #[inline(always)]
    fn get(&self, lane: usize) -> Self::Lane {
        self.splat_lane(lane, self.lanes.single())
    }
    #[inline(always)]
    fn set(&mut self, lane: usize, value: Self::Lane) {
        T::set_lane::<L>(&mut self.register, lane, value);
    }
}

impl<L: Lanes, A: Bundle<L>, B: Bundle<L>> Bundle<L> for (A, B) {
    type Lane = (A::Lane, B::Lane);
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
    #[inline(always)]
    fn get(&self, lane: usize) -> Self::Lane {
        (self.0.get(lane), self.1.get(lane))
    }
    #[inline(always)]
    fn set(&mut self, lane: usize, values: Self::Lane) {
        self.0.set(lane, values.0);
        self.1.set(lane, values.1);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn select<L: Lanes, B: Bundle<L>>(condition: Lanewise<bool, L>, then: B, otherwise: B) -> B {
    B::select(condition, then, otherwise)
}

#[inline(always)]
pub fn first_lane<L: Lanes, B: Bundle<L>>(_: Context<L>, values: B) -> B::Lane {
    values.get(0)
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
#[inline(never)]
pub fn outlined<L: Lanes, R>(context: Context<L>, code: impl FnOnce() -> R) -> R {
    context.lanes().enable(code)
}

#[inline(always)]
pub fn has_type<T: Scalar, L: Lanes>(_: &Lanewise<T, L>, class: Class) -> bool {
    class.contains(T::DTYPE)
}

/// The `usual` results, but for the active lanes, which each run `rare` on what it `captured`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn rarely<L: Lanes, C: Bundle<L>, R: Bundle<L>>(
    context: Context<L>,
    captured: C,
    usual: R,
    rare: impl Fn(Context<L::Single>, C::Lane) -> R::Lane,
) -> R {
    if const { L::RareFlag::IS_FAST_PATH } {
        context.flag.raise_if(L::any(context.active.register));
        usual
    } else if context.any() {
        // Copying here keeps the values in registers on the usual path.
        let mut spilled = black_box((context, captured, usual));
        lane_by_lane(&mut spilled, rare);
        spilled.2
    } else {
        usual
    }
}

#[cold]
#[inline(never)]
fn lane_by_lane<L: Lanes, C: Bundle<L>, R: Bundle<L>>(
    (context, captured, results): &mut (Context<L>, C, R),
    rare: impl Fn(Context<L::Single>, C::Lane) -> R::Lane,
) {
    let lanes = context.lanes();
    lanes.enable(
        #[inline(always)]
        || {
            for lane in 0..L::COUNT {
                if context.active.lane(lane) {
                    results.set(lane, rare(context.single(), captured.get(lane)));
                }
            }
        },
    );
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
