//! The instructions, each on one item and on a vector. Words have no sign of their own.

use super::opaque::opaque;
use fearless_simd::prelude::*;
use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};
use std::ops::{BitAnd, BitOr, BitXor, Not};

pub trait Real: num_traits::Float {
    fn round_ties_even(self) -> Self;
    fn fused(self, b: Self, c: Self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn round_ties_even(self) -> Self {
        f32::round_ties_even(self)
    }

    /// On a processor without FMA, std rounds a subnormal result twice (compiler-builtins 1262).
    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        let result = self.mul_add(b, c);
        let is_exact = cfg!(any(target_feature = "fma", target_arch = "aarch64"));
        if is_exact || result.abs() > f32::MIN_POSITIVE || result.is_nan() {
            return result;
        }
        // The product is exact. A sum whose last bit records any loss can be rounded again.
        let (product, c) = (f64::from(self) * f64::from(b), f64::from(c));
        let sum = product + c;
        let c_kept = sum - product;
        let lost = (product - (sum - c_kept)) + (c - c_kept);
        if lost == 0.0 || sum.to_bits() & 1 == 1 {
            sum as f32
        } else if lost > 0.0 {
            sum.next_up() as f32
        } else {
            sum.next_down() as f32
        }
    }
}

impl Real for f64 {
    #[inline(always)]
    fn round_ties_even(self) -> Self {
        f64::round_ties_even(self)
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

pub trait Word: PrimInt + WrappingAdd + WrappingSub + WrappingMul {
    /// As a count of bits to shift by, which is within the word.
    #[inline(always)]
    fn count(self) -> u32 {
        self.to_u32().unwrap_or(0) % (8 * size_of::<Self>() as u32)
    }

    /// Orders as the signed word does.
    #[inline(always)]
    fn biased(self) -> Self {
        self ^ Self::one().rotate_right(1)
    }
}

impl Word for u32 {}
impl Word for u64 {}

pub trait Logic:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

impl<M: Copy + BitAnd<Output = M> + BitOr<Output = M> + BitXor<Output = M> + Not<Output = M>> Logic
    for M
{
}

/// An instruction of up to three operands. The primitives' bounds rule out the defaults.
pub trait Arithmetic {
    fn float<F: Real>(_: F, _: F, _: F) -> F {
        unreachable!()
    }
    fn floats<S: Simd, V: SimdFloat<S>>(_: V, _: V, _: V) -> V {
        unreachable!()
    }
    fn word<W: Word>(_: W, _: W, _: W) -> W {
        unreachable!()
    }
    fn words<S: Simd, V: SimdInt<S>>(_: V, _: V, _: V) -> V {
        unreachable!()
    }
    fn mask<M: Logic>(_: M, _: M, _: M) -> M {
        unreachable!()
    }
}

pub trait Comparison {
    fn float<F: Real>(a: F, b: F) -> bool;
    fn floats<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V::Mask;
    fn word<W: Word>(a: W, b: W) -> bool;
    fn words<S: Simd, V: SimdInt<S>>(a: V, b: V) -> V::Mask;
    fn mask<M: Logic>(a: M, b: M) -> M;
}

macro_rules! arithmetic {
    ($a:ident $b:ident $c:ident; $($name:ident {
        $(float: $float:expr, $floats:expr;)? $(word: $word:expr, $words:expr;)? $(mask: $mask:expr;)?
    })*) => {$(
        pub enum $name {}
        #[allow(unused_variables)]
        impl Arithmetic for $name {
            $(#[inline(always)] fn float<F: Real>($a: F, $b: F, $c: F) -> F { $float }
            #[inline(always)] fn floats<S: Simd, V: SimdFloat<S>>($a: V, $b: V, $c: V) -> V { $floats })?
            $(#[inline(always)] fn word<W: Word>($a: W, $b: W, $c: W) -> W { $word }
            #[inline(always)] fn words<S: Simd, V: SimdInt<S>>($a: V, $b: V, $c: V) -> V { $words })?
            $(#[inline(always)] fn mask<M: Logic>($a: M, $b: M, $c: M) -> M { $mask })?
        }
    )*};
}

arithmetic! { a b c;
    Add { float: a + b, a + b; word: a.wrapping_add(&b), a + b; }
    Sub { float: a - b, a - b; word: a.wrapping_sub(&b), a - b; }
    Mul { float: a * b, a * b; word: a.wrapping_mul(&b), a * b; }
    Div { float: a / b, a / b; }
    Neg { float: -a, -a; }
    MulAdd { float: a.fused(b, c), fused(a, b, c); }
    Sqrt { float: a.sqrt(), a.sqrt(); }
    Floor { float: a.floor(), a.floor(); }
    Ceil { float: a.ceil(), a.ceil(); }
    Trunc { float: a.trunc(), a.trunc(); }
    RoundTiesEven { float: a.round_ties_even(), a.round_ties_even(); }
    And { word: a & b, a & b; mask: a & b; }
    Or { word: a | b, a | b; mask: a | b; }
    Xor { word: a ^ b, a ^ b; mask: a ^ b; }
    Invert { word: !a, !a; mask: !a; }
    Shl { word: a.unsigned_shl(b.count()), a << b; }
    Shr { word: a.unsigned_shr(b.count()), a >> b; }
    SignedShr { word: a.signed_shr(b.count()), (a.cast_signed() >> b.cast_signed()).bitcast(); }
}

/// The crate's plain `mul_add` may be unfused.
#[inline(always)]
fn fused<S: Simd, V: SimdFloat<S>>(a: V, b: V, c: V) -> V {
    /// Inlined, this would be half of all the code that an op compiles to.
    #[inline(never)]
    fn emulated<S: Simd, V: SimdFloat<S>>(a: V, b: V, c: V) -> V {
        a.mul_add_precise(b, c)
    }
    if const { cfg!(target_arch = "x86_64") && S::u8s::LEN == 16 } {
        emulated(a, b, c)
    } else {
        a.mul_add_precise(b, c)
    }
}

macro_rules! comparisons {
    ($a:ident $b:ident; $($name:ident { $operator:tt $method:ident; word: $word:expr, $words:expr; mask: $mask:expr; })*) => {$(
        pub enum $name {}
        impl Comparison for $name {
            #[inline(always)] fn float<F: Real>($a: F, $b: F) -> bool { opaque($a $operator $b) }
            #[inline(always)] fn floats<S: Simd, V: SimdFloat<S>>($a: V, $b: V) -> V::Mask { opaque($a.$method($b)) }
            #[inline(always)] fn word<W: Word>($a: W, $b: W) -> bool { $word }
            #[inline(always)] fn words<S: Simd, V: SimdInt<S>>($a: V, $b: V) -> V::Mask { $words }
            #[inline(always)] fn mask<M: Logic>($a: M, $b: M) -> M { $mask }
        }
    )*};
}

comparisons! { a b;
    Equal { == simd_eq; word: a == b, a.simd_eq(b); mask: !(a ^ b); }
    Less { < simd_lt; word: a < b, a.simd_lt(b); mask: !a & b; }
    LessEqual { <= simd_le; word: a <= b, a.simd_le(b); mask: !a | b; }
    SignedLess { < simd_lt; word: a.biased() < b.biased(), a.cast_signed().simd_lt(b.cast_signed()); mask: !a & b; }
    SignedLessEqual { <= simd_le; word: a.biased() <= b.biased(), a.cast_signed().simd_le(b.cast_signed()); mask: !a | b; }
}
