//! One lane of plain numbers: the scalar function, and the work on parameters of every other.

use crate::register::operation::{Arithmetic, Comparison};
use crate::register::{Lanes, Register};
use std::cell::Cell;

#[derive(Clone, Copy)]
pub struct Single<const WATCHED: bool> {}

pub type One = Single<false>;

/// One lane that notices when a body reads the bits of a NaN, in which devices may differ.
pub type Watched = Single<true>;

thread_local! {
    static READ_NAN: Cell<bool> = const { Cell::new(false) };
}

impl Watched {
    /// Runs `body`, and tells whether it read the bits of a NaN.
    pub fn watch<R>(body: impl FnOnce(Self) -> R) -> (R, bool) {
        READ_NAN.set(false);
        (body(Self {}), READ_NAN.get())
    }
}

macro_rules! signed_conversions {
    ($($name:ident($from:ty) -> $to:ty, through $signed:ty;)*) => {$(
        #[inline(always)]
        fn $name<const SIGNED: bool>(value: $from) -> $to {
            if SIGNED { value as $signed as $to } else { value as $to }
        }
    )*};
}

impl<const WATCHED: bool> Lanes for Single<WATCHED> {
    const COUNT: usize = 1;
    const VECTOR_BYTES: usize = 0;
    type RareFlag = ();
    type Single = Self;
    type Mask = bool;
    type F32 = f32;
    type F64 = f64;
    type U32 = u32;
    type U64 = u64;

    #[inline(always)]
    fn single(self) -> Self {
        self
    }
    #[inline(always)]
    fn enable<R>(self, code: impl FnOnce() -> R) -> R {
        code()
    }
    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }
    #[inline(always)]
    fn note_bits(is_nan: impl FnOnce() -> bool) {
        if WATCHED && is_nan() {
            READ_NAN.set(true);
        }
    }
    #[inline(always)]
    fn f32_to_f64(value: f32) -> f64 {
        value.into()
    }
    #[inline(always)]
    fn f64_to_f32(value: f64) -> f32 {
        value as f32
    }
    #[inline(always)]
    fn truncate(value: u64) -> u32 {
        value as u32
    }

    signed_conversions! {
        extend(u32) -> u64, through i32;
        u32_to_f32(u32) -> f32, through i32;
        u64_to_f64(u64) -> f64, through i64;
        f32_to_u32(f32) -> u32, through i32;
        f64_to_u64(f64) -> u64, through i64;
    }
}

macro_rules! registers {
    ($($ty:ty: $kind:ident),*) => {$(
        impl<const WATCHED: bool> Register<Single<WATCHED>> for $ty {
            type Item = Self;
            #[inline(always)]
            fn splat(_: Single<WATCHED>, item: Self) -> Self { item }
            #[inline(always)]
            fn get(&self, _: usize) -> Self { *self }
            #[inline(always)]
            fn set(&mut self, _: usize, item: Self) { *self = item; }
            #[inline(always)]
            fn build(_: Single<WATCHED>, first: usize, item: &impl Fn(usize) -> Self) -> Self { item(first) }
            #[inline(always)]
            fn scatter(self, first: usize, take: &mut impl FnMut(usize, Self)) { take(first, self); }
            #[inline(always)]
            fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self { P::$kind(a, b, c) }
            #[inline(always)]
            fn compare<P: Comparison>(a: Self, b: Self) -> bool { P::$kind(a, b) }
            #[inline(always)]
            fn select(mask: bool, then: Self, otherwise: Self) -> Self { if mask { then } else { otherwise } }
        }
    )*};
}

registers!(f32: float, f64: float, u32: word, u64: word, bool: mask);
