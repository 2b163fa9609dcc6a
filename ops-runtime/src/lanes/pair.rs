//! Twice the lanes. The two halves don't depend on each other, which hides the latency of each.

use crate::register::operation::{Arithmetic, Comparison};
use crate::register::{Lanes, Register};

#[derive(Clone, Copy)]
pub struct Pair<L>(pub L);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Halves<R>(R, R);

impl<L: Lanes, R: Register<L>> Register<Pair<L>> for Halves<R> {
    type Item = R::Item;

    #[inline(always)]
    fn splat(lanes: Pair<L>, item: R::Item) -> Self {
        let half = R::splat(lanes.0, item);
        Self(half, half)
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> R::Item {
        if lane < L::COUNT {
            self.0.get(lane)
        } else {
            self.1.get(lane - L::COUNT)
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, item: R::Item) {
        if lane < L::COUNT {
            self.0.set(lane, item)
        } else {
            self.1.set(lane - L::COUNT, item)
        }
    }

    #[inline(always)]
    fn build(lanes: Pair<L>, first: usize, item: &impl Fn(usize) -> R::Item) -> Self {
        Self(
            R::build(lanes.0, first, item),
            R::build(lanes.0, first + L::COUNT, item),
        )
    }

    #[inline(always)]
    fn scatter(self, first: usize, take: &mut impl FnMut(usize, R::Item)) {
        self.0.scatter(first, take);
        self.1.scatter(first + L::COUNT, take);
    }

    #[inline(always)]
    fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self {
        Self(R::apply::<P>(a.0, b.0, c.0), R::apply::<P>(a.1, b.1, c.1))
    }

    #[inline(always)]
    fn compare<P: Comparison>(a: Self, b: Self) -> Halves<L::Mask> {
        Halves(R::compare::<P>(a.0, b.0), R::compare::<P>(a.1, b.1))
    }

    #[inline(always)]
    fn select(mask: Halves<L::Mask>, then: Self, otherwise: Self) -> Self {
        Self(
            R::select(mask.0, then.0, otherwise.0),
            R::select(mask.1, then.1, otherwise.1),
        )
    }
}

macro_rules! conversions {
    ($($name:ident $(<$signed:ident>)? ($from:ident) -> $to:ident;)*) => {$(
        #[inline(always)]
        fn $name<$(const $signed: bool)?>(value: Self::$from) -> Self::$to {
            Halves(L::$name::<$($signed)?>(value.0), L::$name::<$($signed)?>(value.1))
        }
    )*};
}

impl<L: Lanes> Lanes for Pair<L> {
    const COUNT: usize = 2 * L::COUNT;
    const VECTOR_BYTES: usize = L::VECTOR_BYTES;
    type RareFlag = L::RareFlag;
    type Single = L::Single;
    type Mask = Halves<L::Mask>;
    type F32 = Halves<L::F32>;
    type F64 = Halves<L::F64>;
    type U32 = Halves<L::U32>;
    type U64 = Halves<L::U64>;

    #[inline(always)]
    fn single(self) -> L::Single {
        self.0.single()
    }

    #[inline(always)]
    fn enable<R>(self, code: impl FnOnce() -> R) -> R {
        self.0.enable(code)
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        L::any(Register::apply::<super::operation::Or>(
            mask.0, mask.1, mask.1,
        ))
    }

    #[inline(always)]
    fn look_up(word: &impl Fn(usize) -> u32, length: usize, indices: Self::U32) -> Self::U32 {
        Halves(
            L::look_up(word, length, indices.0),
            L::look_up(word, length, indices.1),
        )
    }

    #[inline(always)]
    fn bitmask(mask: Self::Mask) -> u64 {
        L::bitmask(mask.0) | L::bitmask(mask.1) << L::COUNT
    }

    #[inline(always)]
    fn sum_neighbours(self, terms: &[f32], sums: &mut [f32]) {
        self.0.sum_neighbours(terms, sums);
    }

    conversions! {
        f32_to_f64(F32) -> F64;
        f64_to_f32(F64) -> F32;
        truncate(U64) -> U32;
        extend<SIGNED>(U32) -> U64;
        u32_to_f32<SIGNED>(U32) -> F32;
        u64_to_f64<SIGNED>(U64) -> F64;
        f32_to_u32<SIGNED>(F32) -> U32;
        f64_to_u64<SIGNED>(F64) -> U64;
    }
}
