//! Powers of two: made from a whole number that is held as a float, and taken out of a float.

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
#[no_grad]
pub(crate) fn times_power_of_two<T: Float>(x: T, k: T) -> T {
    let half = (0.5 * k).floor();
    x * power_of_two(half) * power_of_two(k - half)
}

/// The bits of `sqrt(1/2)`, where a mantissa starts.
const SQRT_HALF_BITS_F32: u32 = 0x3f35_04f3;
const SQRT_HALF_BITS_F64: u64 = 0x3fe6_a09e_667f_3bcd;
/// The bits of 1.
const ONE_BITS_F64: u64 = 0x3ff0_0000_0000_0000;
/// The bits of 2^52, whose ULP is 1. Few instruction sets convert 64-bit integers to floats.
const UNIT_ULP_BITS_F64: u64 = 0x4330_0000_0000_0000;

/// The whole `k` and the `m`, from `sqrt(1/2)` to `sqrt(2)`, for which a normal `x = 2^k m`.
#[op(helper)]
#[no_grad]
pub(crate) fn octaves_and_mantissa<T: Float>(x: T) -> (T, T) {
    match T {
        f32 => {
            let k = (x.to_bits().wrapping_sub(SQRT_HALF_BITS_F32) as i32) >> 23;
            let m = x.to_bits().wrapping_sub((k as u32) << 23);
            (k as f32, f32::from_bits(m))
        }
        f64 => {
            let bits = x.to_bits().wrapping_add(ONE_BITS_F64 - SQRT_HALF_BITS_F64);
            let biased = f64::from_bits(UNIT_ULP_BITS_F64 | (bits >> 52));
            let k = biased - f64::from_bits(UNIT_ULP_BITS_F64 + 1023);
            let m = (bits & 0x000f_ffff_ffff_ffff) + SQRT_HALF_BITS_F64;
            (k, f64::from_bits(m))
        }
    }
}

/// 2 to this power makes any subnormal number normal.
const SUBNORMAL_SHIFT: f64 = 54.0;

/// For a positive `x`, a normal number and the `shift` for which that is `x * 2^shift`.
#[op(helper)]
#[no_grad]
pub(crate) fn made_normal<T: Float>(x: T) -> (T, T) {
    let shift: T = if x < T::Compute::MIN_POSITIVE {
        SUBNORMAL_SHIFT
    } else {
        0.0
    };
    (x * power_of_two(shift), shift)
}

/// `octaves_and_mantissa` for any positive, finite `x`, subnormal or not.
#[op(helper)]
#[no_grad]
pub(crate) fn octaves_and_mantissa_of_any<T: Float>(x: T) -> (T, T) {
    let (normal, shift) = made_normal(x);
    let (k, m) = octaves_and_mantissa(normal);
    (k - shift, m)
}

/// Up to these, and down to their reciprocals, a square is far from both ends of the range.
const SQUARE_LIMIT_F32: f32 = 1e18;
const SQUARE_LIMIT_F64: f64 = 1e150;
/// 2^90 and 2^600, which bring any other number within those limits.
const SQUARE_SCALE_F32: f32 = 1.2379401e27;
const SQUARE_SCALE_F64: f64 = 4.149515568880993e180;

#[op(helper)]
pub(crate) fn square_is_extreme<T: Float>(a: T) -> bool {
    match T {
        f32 => a > SQUARE_LIMIT_F32 || a * SQUARE_LIMIT_F32 < 1.0,
        f64 => a > SQUARE_LIMIT_F64 || a * SQUARE_LIMIT_F64 < 1.0,
    }
}

/// The power of two that brings an `a` with an extreme square within the limits.
#[op(helper)]
#[no_grad]
pub(crate) fn square_scale<T: Float>(a: T) -> T {
    match T {
        f32 => {
            if a < 1.0 {
                SQUARE_SCALE_F32
            } else {
                1.0 / SQUARE_SCALE_F32
            }
        }
        f64 => {
            if a < 1.0 {
                SQUARE_SCALE_F64
            } else {
                1.0 / SQUARE_SCALE_F64
            }
        }
    }
}
