//! Integer arithmetic that tells when it wraps, stops at the end of its range, or keeps every bit.
#![allow(missing_docs, reason = "each is Rust's method of its name")]

use super::euclid::{div_euclid, rem_euclid};
use crate::prelude::*;

/// The wrapped sum, and whether it has wrapped.
#[op(helper)]
#[example(i64::MAX, 1 => (i64::MIN, true))]
pub fn overflowing_add<T: Int>(a: T, b: T) -> (T, bool) {
    let sum = a + b;
    (sum, (sum < a) != (b < 0))
}

#[op(helper)]
pub fn overflowing_sub<T: Int>(a: T, b: T) -> (T, bool) {
    let difference = a - b;
    (difference, (difference > a) != (b < 0))
}

#[op(helper)]
pub fn overflowing_mul<T: Int>(a: T, b: T) -> (T, bool) {
    let (low, high) = widening_mul(a, b);
    (low, high != if low < 0 { !0 } else { 0 })
}

#[op(helper)]
pub fn overflowing_neg<T: Int>(x: T) -> (T, bool) {
    overflowing_sub(0, x)
}

#[op(helper)]
pub fn overflowing_abs<T: Int>(x: T) -> (T, bool) {
    (x.abs(), x.abs() < 0)
}

/// A divisor of zero, or the least integer over -1.
#[op(helper)]
fn has_no_quotient<T: Int>(a: T, b: T) -> bool {
    b == 0 || (a == T::MIN && a < 0 && b == !0)
}

#[op(helper)]
pub fn overflowing_div<T: Int>(a: T, b: T) -> (T, bool) {
    (a / b, has_no_quotient(a, b))
}

#[op(helper)]
pub fn overflowing_rem<T: Int>(a: T, b: T) -> (T, bool) {
    (a % b, has_no_quotient(a, b))
}

#[op(helper)]
pub fn overflowing_div_euclid<T: Int>(a: T, b: T) -> (T, bool) {
    (div_euclid(a, b), has_no_quotient(a, b))
}

#[op(helper)]
pub fn overflowing_rem_euclid<T: Int>(a: T, b: T) -> (T, bool) {
    (rem_euclid(a, b), has_no_quotient(a, b))
}

/// As in Rust, it is the count that wraps.
#[op(helper)]
pub fn overflowing_shl<T: Int, N: Int>(x: T, count: N) -> (T, bool) {
    let wrapped = count & (T::BITS - 1) as N;
    (x << wrapped, wrapped != count)
}

#[op(helper)]
pub fn overflowing_shr<T: Int, N: Int>(x: T, count: N) -> (T, bool) {
    let wrapped = count & (T::BITS - 1) as N;
    (x >> wrapped, wrapped != count)
}

/// No type holds 2 to an exponent that has more bits than this.
const EXPONENT_BITS: u32 = 6;

#[op(helper)]
#[example(-2, 63 => (i64::MIN, false))]
#[example(2, 63 => (i64::MIN, true))]
pub fn overflowing_pow<T: Int, N: Int>(x: T, n: N) -> (T, bool) {
    let (mut product, mut has_wrapped): (T, bool) =
        (1, n >> EXPONENT_BITS != 0 && x.unsigned_abs() > 1);
    for bit in (0..EXPONENT_BITS).rev() {
        let (square, by_square) = overflowing_mul(product, product);
        let (next, by_factor) = overflowing_mul(square, if (n >> bit) & 1 == 1 { x } else { 1 });
        (product, has_wrapped) = (next, has_wrapped | by_square | by_factor);
    }
    (x.pow(n), has_wrapped && n > 0)
}

/// A result, or if it has wrapped, the end of the range that it passed.
#[op(helper)]
fn saturated<T: Int>((wrapped, has_wrapped): (T, bool), is_below: bool) -> T {
    match (has_wrapped, is_below) {
        (false, _) => wrapped,
        (true, true) => T::MIN,
        (true, false) => T::MAX,
    }
}

/// The sum, or the nearest that its type holds.
#[op(helper)]
#[example(i64::MIN, -1 => i64::MIN)]
pub fn saturating_add<T: Int>(a: T, b: T) -> T {
    saturated(overflowing_add(a, b), b < 0)
}

#[op(helper)]
pub fn saturating_sub<T: Int>(a: T, b: T) -> T {
    saturated(overflowing_sub(a, b), b > 0)
}

#[op(helper)]
pub fn saturating_mul<T: Int>(a: T, b: T) -> T {
    saturated(overflowing_mul(a, b), (a < 0) != (b < 0))
}

#[op(helper)]
pub fn saturating_div<T: Int>(a: T, b: T) -> T {
    saturated((a / b, b != 0 && has_no_quotient(a, b)), false)
}

#[op(helper)]
pub fn saturating_neg<T: Int>(x: T) -> T {
    saturating_sub(0, x)
}

#[op(helper)]
pub fn saturating_abs<T: Int>(x: T) -> T {
    saturated(overflowing_abs(x), false)
}

#[op(helper)]
pub fn saturating_pow<T: Int, N: Int>(x: T, n: N) -> T {
    saturated(overflowing_pow(x, n), x < 0 && n & 1 == 1)
}

/// The low and the high word of the whole product.
#[op(helper)]
#[example(i64::MIN, 3 => (i64::MIN, -2))]
pub fn widening_mul<T: Int>(a: T, b: T) -> (T, T) {
    (a * b, high_word(a, b))
}

#[op(helper)]
fn high_word<T: Int>(a: T, b: T) -> T {
    match T {
        u64 => unsigned_high_word(a, b),
        i64 => unsigned_high_word(a as u64, b as u64) as i64 - ((a >> 63) & b) - ((b >> 63) & a),
        u32 => ((a as u64 * b as u64) >> 32) as u32,
        i32 => ((a as i64 * b as i64) >> 32) as i32,
        Int => ((a as i32 * b as i32) >> T::BITS) as T,
    }
}

#[op(helper)]
fn unsigned_high_word(a: u64, b: u64) -> u64 {
    let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|word| (word >> 32, word & 0xffff_ffff));
    let middle = a_high * b_low + ((a_low * b_low) >> 32);
    let carried = a_low * b_high + (middle & 0xffff_ffff);
    a_high * b_high + (middle >> 32) + (carried >> 32)
}

/// The distance between the two, wrapped if it is beyond a signed type.
#[op(helper)]
pub fn abs_diff<T: Int>(a: T, b: T) -> T {
    if a < b { b - a } else { a - b }
}

/// Likewise, from zero.
#[op(helper)]
pub fn unsigned_abs<T: Int>(x: T) -> T {
    x.abs()
}

/// Its own bits, and zeros above them.
#[op(helper)]
pub fn zero_extended<T: Int>(x: T) -> u64 {
    x as u64 & (u64::MAX >> (64 - T::BITS))
}
