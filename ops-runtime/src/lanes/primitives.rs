//! The primitives of the IR, by name, other than the conversions.

use super::cast::cast;
use super::{Context, Lanes, Lanewise, RareFlag, operation as op};
use crate::element::class::{Bitwise, Float, Int, Num};
use crate::element::{Scalar, convert};
use opsmith_lang::ir::Literal;

macro_rules! literals {
    ($($name:ident: $bound:ident),*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub fn $name<T: $bound + Scalar, L: Lanes>(context: Context<L>, literal: Literal) -> Lanewise<T, L> {
            Lanewise::splat(context.lanes(), T::from_literal(literal))
        }
    )*};
}

literals!(literal: Copy, int_literal: Num, float_literal: Float);

macro_rules! primitives {
    ($($name:ident($($arg:ident),*): $bound:ident -> $result:ty $body:block)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub fn $name<T: $bound + Scalar, L: Lanes>($($arg: Lanewise<T, L>),*) -> Lanewise<$result, L> $body
    )*};
}

primitives! {
    add(a, b): Num -> T { a.apply::<op::Add>(b, b).wrap() }
    sub(a, b): Num -> T { a.apply::<op::Sub>(b, b).wrap() }
    mul(a, b): Num -> T { a.apply::<op::Mul>(b, b).wrap() }
    div(a, b): Num -> T {
        if const { T::DTYPE.is_float() } { a.apply::<op::Div>(b, b) } else { Lanewise::build(a.lanes, |lane| quotient(a.lane(lane), b.lane(lane))) }
    }
    neg(a): Num -> T { if const { T::DTYPE.is_float() } { a.apply::<op::Neg>(a, a) } else { sub(a.whole(0), a) } }
    mul_add(a, b, c): Float -> T { a.apply::<op::MulAdd>(b, c) }
    horner_step(a, b, c): Float -> T { a.holding(super::lockstep::in_lockstep::<L, _>(a.apply::<op::MulAdd>(b, c).register)) }
    sqrt(a): Float -> T { a.apply::<op::Sqrt>(a, a) }
    floor(a): Float -> T { a.apply::<op::Floor>(a, a) }
    ceil(a): Float -> T { a.apply::<op::Ceil>(a, a) }
    trunc(a): Float -> T { a.apply::<op::Trunc>(a, a) }
    round_ties_even(a): Float -> T { a.apply::<op::RoundTiesEven>(a, a) }
    bit_and(a, b): Bitwise -> T { a.apply::<op::And>(b, b) }
    bit_or(a, b): Bitwise -> T { a.apply::<op::Or>(b, b) }
    bit_xor(a, b): Bitwise -> T { a.apply::<op::Xor>(b, b) }
    bit_not(a): Bitwise -> T { a.apply::<op::Invert>(a, a).wrap() }
    equal(a, b): Copy -> bool { a.compare::<op::Equal>(b) }
    not_equal(a, b): Copy -> bool { bit_not(equal(a, b)) }
    less(a, b): Copy -> bool {
        if const { T::DTYPE.is_signed() } { a.compare::<op::SignedLess>(b) } else { a.compare::<op::Less>(b) }
    }
    less_equal(a, b): Copy -> bool {
        if const { T::DTYPE.is_signed() } { a.compare::<op::SignedLessEqual>(b) } else { a.compare::<op::LessEqual>(b) }
    }
    to_bits(a): Float -> T::Bits {
        L::note_bits(|| not_equal(a, a).register);
        a.reinterpret()
    }
    detach(a): Copy -> T { a }
    add_tangents(a, b): Copy -> T { if const { T::DTYPE.is_float() } { a.apply::<op::Add>(b, b) } else { a } }
}

/// A fast loop leaves the rule that a zero wins to the full loop, by [`watch_for_nan`].
macro_rules! chain_rule {
    ($($name:ident($factor:ident): $operation:ident, $is_flat:expr;)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub fn $name<T: Scalar, L: Lanes>(context: Context<L>, tangent: Lanewise<T, L>, $factor: Lanewise<T, L>) -> Lanewise<T, L> {
            if const { !T::DTYPE.is_float() } {
                return tangent;
            }
            let plain = tangent.apply::<op::$operation>($factor, $factor);
            if const { L::RareFlag::IS_FAST_PATH } {
                return plain;
            }
            let (zero, is_nan) = (tangent.whole(0), not_equal(plain, plain));
            let has_zero = bit_and(bit_or(equal(tangent, zero), $is_flat), Lanewise::splat(tangent.lanes, !context.is_plain));
            bit_and(is_nan, has_zero).choose(zero, plain)
        }
    )*};
}

chain_rule! {
    chain_mul(slope): Mul, equal(slope, slope.whole(0));
    chain_div(divisor): Div, bit_or(
        less(Lanewise::splat(divisor.lanes, T::from_literal(Literal::Max)), divisor),
        less(divisor, Lanewise::splat(divisor.lanes, T::from_literal(Literal::Min))),
    );
}

/// Only gives a reduction its type. The runtime does the work, between segments.
pub fn reduce<T: Num + Scalar, L: Lanes>(
    _term: Lanewise<T, L>,
    _position: Lanewise<u64, L>,
) -> Lanewise<T, L> {
    unreachable!("no segment has a reduction")
}

/// Has a fast loop give up a vector in which a gradient is a NaN.
#[inline(always)]
pub fn watch_for_nan<T: Scalar, L: Lanes>(context: Context<L>, gradient: Lanewise<T, L>) {
    if const { L::RareFlag::IS_FAST_PATH } {
        context
            .flag
            .raise_if(L::any(not_equal(gradient, gradient).register));
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn from_bits<T: Float + Scalar, L: Lanes>(bits: Lanewise<T::Bits, L>) -> Lanewise<T, L> {
    bits.reinterpret()
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn shift_left<T: Int + Scalar, N: Int + Scalar, L: Lanes>(
    a: Lanewise<T, L>,
    count: Lanewise<N, L>,
) -> Lanewise<T, L> {
    let (fits, count) = shift_count(count);
    fits.choose(a.apply::<op::Shl>(count, count).wrap(), a.whole(0))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn shift_right<T: Int + Scalar, N: Int + Scalar, L: Lanes>(
    a: Lanewise<T, L>,
    count: Lanewise<N, L>,
) -> Lanewise<T, L> {
    let (fits, count) = shift_count(count);
    if const { T::DTYPE.is_signed() } {
        a.shift_down(count)
    } else {
        fits.choose(a.shift_down(count), a.whole(0))
    }
}

/// Whether a count is within the width of `T`, and that count or else the largest that is.
#[inline(always)]
fn shift_count<T: Scalar, N: Scalar, L: Lanes>(
    count: Lanewise<N, L>,
) -> (Lanewise<bool, L>, Lanewise<T, L>) {
    let largest = count.whole((T::DTYPE.bits() - 1).into());
    // Compared as unsigned, a negative count is too wide.
    let fits = count.compare::<op::LessEqual>(largest);
    (fits, cast(fits.choose(count, largest)))
}

/// Integer division, with `x / 0` as 0 and `MIN / -1` as `MIN`.
#[inline(always)]
fn quotient<T: Scalar>(a: T, b: T) -> T {
    if b == T::default() {
        return b;
    }
    // Narrow division is faster on many machines.
    let whole: i128 = match (T::DTYPE.is_signed(), T::DTYPE.size()) {
        (true, 8) => convert::<T, i64>(a).wrapping_div(convert(b)).into(),
        (true, _) => convert::<T, i32>(a).wrapping_div(convert(b)).into(),
        (false, 8) => (convert::<T, u64>(a) / convert::<T, u64>(b)).into(),
        (false, _) => (convert::<T, u32>(a) / convert::<T, u32>(b)).into(),
    };
    T::from_int(whole)
}
