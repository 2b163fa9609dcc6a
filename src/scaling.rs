//! Powers of two, made from the bits of a whole number that is held as a float.

use crate::prelude::*;

/// 1.5 * 2^23, whose ULP is 1: added to a whole number, it leaves that number in the low bits.
pub(crate) const TO_INTEGER_F32: f32 = 12_582_912.0;
/// 1.5 * 2^52, likewise.
pub(crate) const TO_INTEGER_F64: f64 = 6_755_399_441_055_744.0;

/// 2^k, for a whole `k` that makes it a normal number.
#[op(helper)]
pub(crate) fn power_of_two<T: Float>(k: T) -> T {
    match T {
        f32 => f32::from_bits((k + (TO_INTEGER_F32 + 127.0)).to_bits() << 23),
        f64 => f64::from_bits((k + (TO_INTEGER_F64 + 1023.0)).to_bits() << 52),
    }
}

/// `x * 2^k` for `x` of moderate size, in two steps so that it may overflow or be subnormal.
#[op(helper)]
pub(crate) fn times_power_of_two<T: Float>(x: T, k: T) -> T {
    let half = (0.5 * k).floor();
    x * power_of_two(half) * power_of_two(k - half)
}
