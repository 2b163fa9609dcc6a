//! The lanes of one machine vector of 32-bit items. A 64-bit value takes two vectors.
//!
//! The commonest methods are only `#[inline]`, so that LLVM simplifies each once before it copies it.

use super::mask::Masks;
use super::pairwise::{RADIX, sum_singles};
use super::{Lanes, One, RareFlag, Register};
use crate::register::operation::{Arithmetic, Comparison};
use fearless_simd::prelude::*;
use std::marker::PhantomData;

/// With masks held as `M`, and rare branches treated as `A` says.
#[derive(Clone, Copy)]
pub struct Native<S, M, A>(pub S, pub PhantomData<(M, A)>);

#[derive(Clone, Copy)]
pub struct Mask<M>(M);

impl<S: Simd, M: Masks<S>, A: RareFlag> Register<Native<S, M, A>> for Mask<M> {
    type Item = bool;
    #[inline]
    fn splat(lanes: Native<S, M, A>, item: bool) -> Self {
        Self(M::from_narrow(SimdMask::splat(lanes.0, item)))
    }
    #[inline(always)]
    fn get(&self, lane: usize) -> bool {
        self.0.narrow().test(lane)
    }
    #[inline(always)]
    fn set(&mut self, lane: usize, item: bool) {
        let mut mask = self.0.narrow();
        mask.set(lane, item);
        self.0 = M::from_narrow(mask);
    }
    #[inline(always)]
    fn build(lanes: Native<S, M, A>, first: usize, item: &impl Fn(usize) -> bool) -> Self {
        let words: S::u32s = build(lanes.0, first, &|lane| item(lane).into());
        Self(M::from_narrow(!words.simd_eq(0)))
    }
    #[inline(always)]
    fn scatter(self, first: usize, take: &mut impl FnMut(usize, bool)) {
        let mask = self.0.narrow();
        let (one, zero) = (
            S::u32s::splat(mask.token(), 1),
            S::u32s::splat(mask.token(), 0),
        );
        scatter(mask.select(one, zero), first, &mut |lane, word| {
            take(lane, word & 1 != 0)
        });
    }
    #[inline]
    fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self {
        Self(P::mask(a.0, b.0, c.0))
    }
    #[inline]
    fn compare<P: Comparison>(a: Self, b: Self) -> Self {
        Self(P::mask(a.0, b.0))
    }
    #[inline]
    fn select(mask: Self, then: Self, otherwise: Self) -> Self {
        Self((mask.0 & then.0) | (!mask.0 & otherwise.0))
    }
}

#[inline(always)]
fn build<S: Simd, V: SimdBase<S>>(simd: S, first: usize, item: &impl Fn(usize) -> V::Element) -> V {
    V::from_fn(
        simd,
        #[inline(always)]
        |lane| item(first + lane),
    )
}

#[inline(always)]
fn scatter<S: Simd, V: SimdBase<S>>(
    vector: V,
    first: usize,
    take: &mut impl FnMut(usize, V::Element),
) {
    for lane in 0..V::LEN {
        take(first + lane, vector[lane]);
    }
}

macro_rules! narrow_registers {
    ($($name:ident($item:ty, $vector:ident): $kind:ident),*) => {$(
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<S: Simd>(S::$vector);

        impl<S: Simd, M: Masks<S>, A: RareFlag> Register<Native<S, M, A>> for $name<S> {
            type Item = $item;
            #[inline]
            fn splat(lanes: Native<S, M, A>, item: $item) -> Self { Self(SimdBase::splat(lanes.0, item)) }
            #[inline(always)]
            fn get(&self, lane: usize) -> $item { self.0[lane] }
            #[inline(always)]
            fn set(&mut self, lane: usize, item: $item) { self.0[lane] = item; }
            #[inline(always)]
            fn build(lanes: Native<S, M, A>, first: usize, item: &impl Fn(usize) -> $item) -> Self { Self(build(lanes.0, first, item)) }
            #[inline(always)]
            fn scatter(self, first: usize, take: &mut impl FnMut(usize, $item)) { scatter(self.0, first, take); }
            #[inline]
            fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self { Self(P::$kind(a.0, b.0, c.0)) }
            #[inline]
            fn compare<P: Comparison>(a: Self, b: Self) -> Mask<M> { Mask(M::from_narrow(P::$kind(a.0, b.0))) }
            #[inline]
            fn select(mask: Mask<M>, then: Self, otherwise: Self) -> Self { Self(mask.0.narrow().select(then.0, otherwise.0)) }
        }
    )*};
}

narrow_registers!(F32(f32, f32s): floats, U32(u32, u32s): words);

macro_rules! wide_registers {
    ($($name:ident($item:ty, $vector:ident): $kind:ident),*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<S: Simd>(S::$vector, S::$vector);

        impl<S: Simd, M: Masks<S>, A: RareFlag> Register<Native<S, M, A>> for $name<S> {
            type Item = $item;
            #[inline]
            fn splat(lanes: Native<S, M, A>, item: $item) -> Self { Self(SimdBase::splat(lanes.0, item), SimdBase::splat(lanes.0, item)) }
            #[inline(always)]
            fn get(&self, lane: usize) -> $item {
                if lane < S::$vector::LEN { self.0[lane] } else { self.1[lane - S::$vector::LEN] }
            }
            #[inline(always)]
            fn set(&mut self, lane: usize, item: $item) {
                if lane < S::$vector::LEN { self.0[lane] = item } else { self.1[lane - S::$vector::LEN] = item }
            }
            #[inline(always)]
            fn build(lanes: Native<S, M, A>, first: usize, item: &impl Fn(usize) -> $item) -> Self {
                Self(build(lanes.0, first, item), build(lanes.0, first + S::$vector::LEN, item))
            }
            #[inline(always)]
            fn scatter(self, first: usize, take: &mut impl FnMut(usize, $item)) {
                scatter(self.0, first, take);
                scatter(self.1, first + S::$vector::LEN, take);
            }
            #[inline]
            fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self { Self(P::$kind(a.0, b.0, c.0), P::$kind(a.1, b.1, c.1)) }
            #[inline]
            fn compare<P: Comparison>(a: Self, b: Self) -> Mask<M> { Mask(M::from_wide((P::$kind(a.0, b.0), P::$kind(a.1, b.1)))) }
            #[inline]
            fn select(mask: Mask<M>, then: Self, otherwise: Self) -> Self {
                let (low, high) = mask.0.wide();
                Self(low.select(then.0, otherwise.0), high.select(then.1, otherwise.1))
            }
        }
    )*};
}

wide_registers!(F64(f64, f64s): floats, U64(u64, u64s): words);

impl<S: Simd, M: Masks<S>, A: RareFlag> Lanes for Native<S, M, A> {
    const COUNT: usize = S::f32s::LEN;
    const VECTOR_BYTES: usize = S::u8s::LEN;
    type RareFlag = A;
    type Single = One;
    type Mask = Mask<M>;
    type F32 = F32<S>;
    type F64 = F64<S>;
    type U32 = U32<S>;
    type U64 = U64<S>;

    #[inline(always)]
    fn single(self) -> One {
        One {}
    }

    #[inline(always)]
    fn enable<R>(self, code: impl FnOnce() -> R) -> R {
        self.0.vectorize(code)
    }

    #[inline(always)]
    fn any(mask: Mask<M>) -> bool {
        mask.0.any()
    }

    #[inline(always)]
    fn look_up(word: &impl Fn(usize) -> u32, length: usize, indices: U32<S>) -> U32<S> {
        U32(super::permute::look_up::<S>(word, length, indices.0))
    }

    #[inline(always)]
    fn bitmask(mask: Mask<M>) -> u64 {
        mask.0.narrow().to_bitmask()
    }

    #[inline(always)]
    fn sum_neighbours(self, terms: &[f32], sums: &mut [f32]) {
        sum_singles::<S, RADIX>(self.0, terms, sums);
    }

    #[inline(always)]
    fn f32_to_f64(value: F32<S>) -> F64<S> {
        let (low, high) = value.0.widen();
        F64(low, high)
    }

    #[inline(always)]
    fn f64_to_f32(value: F64<S>) -> F32<S> {
        F32(value.0.narrow(value.1))
    }

    #[inline(always)]
    fn truncate(value: U64<S>) -> U32<S> {
        U32(value.0.narrow(value.1))
    }

    #[inline(always)]
    fn extend<const SIGNED: bool>(value: U32<S>) -> U64<S> {
        if SIGNED {
            let (low, high) = value.0.cast_signed().widen();
            U64(low.bitcast(), high.bitcast())
        } else {
            let (low, high) = value.0.widen();
            U64(low, high)
        }
    }

    #[inline(always)]
    fn u32_to_f32<const SIGNED: bool>(value: U32<S>) -> F32<S> {
        F32(if SIGNED {
            value.0.cast_signed().to_float()
        } else {
            value.0.to_float()
        })
    }

    #[inline(always)]
    fn u64_to_f64<const SIGNED: bool>(value: U64<S>) -> F64<S> {
        if SIGNED {
            F64(
                value.0.cast_signed().to_float(),
                value.1.cast_signed().to_float(),
            )
        } else {
            F64(value.0.to_float(), value.1.to_float())
        }
    }

    #[inline(always)]
    fn f32_to_u32<const SIGNED: bool>(value: F32<S>) -> U32<S> {
        U32(if SIGNED {
            value.0.to_int_precise::<S::i32s>().bitcast()
        } else {
            value.0.to_int_precise()
        })
    }

    #[inline(always)]
    fn f64_to_u64<const SIGNED: bool>(value: F64<S>) -> U64<S> {
        if SIGNED {
            U64(
                value.0.to_int_precise::<S::i64s>().bitcast(),
                value.1.to_int_precise::<S::i64s>().bitcast(),
            )
        } else {
            U64(value.0.to_int_precise(), value.1.to_int_precise())
        }
    }
}
