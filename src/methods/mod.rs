//! The methods of Rust's number types that bodies can call, and that no standard op is named for.

mod euclid;
mod float_power;
pub(crate) mod half_bits;
mod overflow;

use crate::prelude::*;

pub use self::euclid::{div_ceil, div_euclid, rem_euclid};
pub use self::float_power::{powi, powi_by_logarithm};
pub use self::overflow::*;
pub use self::pow as wrapping_pow;
pub use crate::ops::{clip as clamp, rem as wrapping_rem, sincos as sin_cos};

/// 1 with the sign of `x`. An integer's zero and a NaN stay as they are.
#[op(helper)]
#[example(-0.0 => -1.0)]
#[example(0 => 0)]
pub fn signum<T: Num>(x: T) -> T {
    match T {
        Float => {
            if x.is_nan() {
                x
            } else {
                T::copysign(1.0, x)
            }
        }
        Int => sign(x),
    }
}

/// What `trunc` drops.
#[op(helper)]
#[example(-2.75 => -0.750000)]
pub fn fract<T: Float>(x: T) -> T {
    x - x.trunc()
}

/// Whether the sign bit is clear.
#[op(helper)]
#[example(-0.0 => false)]
pub fn is_sign_positive<T: Float>(x: T) -> bool {
    !x.is_sign_negative()
}

/// From radians.
#[op(helper)]
#[example(0.5 => 28.64788975654116)]
pub fn to_degrees<T: Float>(x: T) -> T {
    x * 57.295_779_513_082_32
}

/// From degrees.
#[op(helper)]
#[example(90.0 => std::f64::consts::FRAC_PI_2)]
pub fn to_radians<T: Float>(x: T) -> T {
    x * 0.017_453_292_519_943_295
}

/// Where `TABLE[i][j]` is among all the items, given where `TABLE[i]` is among the arrays, and their length.
#[op(helper)]
#[example(2, -1, 3 => 6)]
pub fn nested_position<N: Int>(outer: u32, index: N, length: u32) -> u32 {
    let is_beyond = index as u64 >= length as u64;
    let clamped = if index < 0 {
        0
    } else if is_beyond {
        length - 1
    } else {
        index as u32
    };
    outer * length + clamped
}

/// Exponents with more bits than this are rare.
const COMMON_EXPONENT_BITS: u32 = 5;

/// `x` to the magnitude of `n`, by repeated squaring from the lowest bit.
#[op(helper)]
fn raise<T: Int, N: Int>(x: T, n: N) -> T {
    let n = n.abs();
    let (mut product, mut square): (T, T) = (1, x);
    for bit in 0..COMMON_EXPONENT_BITS {
        (product, square) = raise_step(product, square, n >> bit);
    }
    if rare!(n >> COMMON_EXPONENT_BITS != 0) {
        for bit in COMMON_EXPONENT_BITS..N::BITS {
            (product, square) = raise_step(product, square, n >> bit);
        }
    }
    product
}

#[op(helper)]
fn raise_step<T: Int, N: Int>(product: T, square: T, bits: N) -> (T, T) {
    (
        if bits & 1 == 1 {
            product * square
        } else {
            product
        },
        square * square,
    )
}

/// An integer to an integer power, wrapped, and truncated if that is negative.
#[op(helper)]
#[example(-1, -3 => -1)]
#[example(3, 39 => 4052555153018976267)]
pub fn pow<T: Int, N: Int>(x: T, n: N) -> T {
    if n < 0 && x.abs() != 1 {
        0
    } else {
        raise(x, n)
    }
}

/// Moves the bits up, and those that leave come back at the bottom.
#[op(helper)]
#[example(-2, 65 => -3)]
pub fn rotate_left<T: Int, N: Int>(x: T, count: N) -> T {
    let up = count as u32 & (T::BITS - 1);
    (x << up) | ((x >> (T::BITS - up)) & !(!0 << up))
}

/// Moves the bits down, and those that leave come back at the top.
#[op(helper)]
#[example(1, 1 => i64::MIN)]
pub fn rotate_right<T: Int, N: Int>(x: T, count: N) -> T {
    rotate_left(x, -count)
}

/// The set bits of a word, added up in ever wider fields.
#[op(helper)]
fn count_word(word: u32) -> u32 {
    let pairs = word - ((word >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
}

/// The number of set bits.
#[op(helper)]
#[example(-2 => 63)]
pub fn count_ones<T: Int>(x: T) -> u32 {
    if T::BITS == 64 {
        count_word(x as u32) + count_word((x >> 32) as u32)
    } else {
        // The shift drops the copies of a narrow type's sign.
        count_word((x as u32) << (32 - T::BITS))
    }
}

/// The number of clear bits above the highest set one.
#[op(helper)]
#[example(5 => 61)]
pub fn leading_zeros<T: Int>(x: T) -> u32 {
    let mut smeared = x;
    for level in 0..6 {
        smeared |= smeared >> (1_u32 << level);
    }
    count_ones(!smeared)
}

/// The number of clear bits below the lowest set one.
#[op(helper)]
#[example(40 => 3)]
pub fn trailing_zeros<T: Int>(x: T) -> u32 {
    count_ones(!x & (x - 1))
}
