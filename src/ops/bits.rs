//! Operations on the bits of integers.

use crate::prelude::*;

/// `a & b`.
#[op]
#[example(0b1100, 0b1010 => 0b1000)]
pub fn bitwise_and<T: Int>(a: T, b: T) -> T {
    a & b
}

/// `a | b`.
#[op]
#[example(0b1100, 0b1010 => 0b1110)]
pub fn bitwise_or<T: Int>(a: T, b: T) -> T {
    a | b
}

/// `a ^ b`.
#[op]
#[example(0b1100, 0b1010 => 0b0110)]
pub fn bitwise_xor<T: Int>(a: T, b: T) -> T {
    a ^ b
}

/// `!x`.
#[op]
#[doc(alias = "invert")]
#[example(0 => -1)]
pub fn bitwise_not<T: Int>(x: T) -> T {
    !x
}

/// `x << count`, which is 0 if the count is negative or not below the width.
#[op]
#[doc(alias = "shl", alias = "bitwise_left_shift")]
#[example(3, 2 => 12)]
#[example(3, 64 => 0)]
pub fn left_shift<T: Int>(x: T, count: T) -> T {
    x << count
}

/// `x >> count`, which keeps the sign. If the count is negative or not below the width, only the
/// sign is left: 0 or -1.
#[op]
#[doc(alias = "shr", alias = "bitwise_right_shift")]
#[example(-8, 1 => -4)]
#[example(-8, 64 => -1)]
pub fn right_shift<T: Int>(x: T, count: T) -> T {
    x >> count
}
