//! The primitives that convert between types.

use super::primitives::{add, bit_and, bit_or, less, less_equal, not_equal, shift_right, sub};
use super::{Lanes, Lanewise};
use crate::tensor::element::{Scalar, convert};
use half::{bf16, f16};
use opsmith_lang::DType;

/// Rust's `as`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cast<To: Scalar, From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<To, L> {
    if const { To::DTYPE.is(DType::Bool) || From::DTYPE.is(DType::Bool) } {
        not_equal(value, value.whole(0)).choose(value.whole(1), value.whole(0))
    } else if const { To::DTYPE.is(From::DTYPE) } {
        value.reinterpret()
    } else if const { From::DTYPE.is_int() && To::DTYPE.is_int() } {
        int_to_int(value)
    } else if const { From::DTYPE.is_int() } {
        int_to_float(value)
    } else if const { To::DTYPE.is_int() } {
        float_to_int(value)
    } else if const { To::DTYPE.is(DType::F64) } {
        value
            .holding::<f64>(L::f32_to_f64(value.reinterpret::<f32>().register))
            .reinterpret()
    } else {
        value
            .holding::<f32>(L::f64_to_f32(value.reinterpret::<f64>().register))
            .reinterpret()
    }
}

/// Applies a conversion of [`Lanes`] between the registers of `$from` and `$to`.
macro_rules! convert_lanes {
    ($value:expr, $from:ty => $to:ty, $name:ident if $signed:expr) => {{
        let register = $value.reinterpret::<$from>().register;
        let converted = if const { $signed } {
            L::$name::<true>(register)
        } else {
            L::$name::<false>(register)
        };
        $value.holding::<$to>(converted).reinterpret()
    }};
}

#[inline(always)]
fn int_to_int<To: Scalar, From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<To, L> {
    if const { From::DTYPE.size() < 8 && To::DTYPE.size() == 8 } {
        convert_lanes!(value, u32 => u64, extend if From::DTYPE.is_signed())
    } else if const { From::DTYPE.size() == 8 && To::DTYPE.size() < 8 } {
        value
            .holding::<u32>(L::truncate(value.reinterpret::<u64>().register))
            .reinterpret::<To>()
            .wrap()
    } else {
        value.reinterpret::<To>().wrap()
    }
}

#[inline(always)]
fn int_to_float<To: Scalar, From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<To, L> {
    if const { To::DTYPE.is(DType::F64) } {
        let wide = int_to_int::<u64, From, L>(value);
        convert_lanes!(wide, u64 => f64, u64_to_f64 if !From::DTYPE.is(DType::U64))
    } else if const { From::DTYPE.size() < 8 } {
        convert_lanes!(value, u32 => f32, u32_to_f32 if !From::DTYPE.is(DType::U32))
    } else {
        // Going through f64 would round twice.
        Lanewise::build(value.lanes, |lane| convert(value.lane(lane)))
    }
}

#[inline(always)]
fn float_to_int<To: Scalar, From: Scalar, L: Lanes>(
    mut value: Lanewise<From, L>,
) -> Lanewise<To, L> {
    if const { To::DTYPE.size() < From::DTYPE.size() } {
        // The instructions saturate at the float's width. These bounds are exact in it.
        let (least, greatest) = (
            value.whole(To::DTYPE.int_range().0),
            value.whole(To::DTYPE.int_range().1),
        );
        value = less(value, least).choose(least, less(greatest, value).choose(greatest, value));
    }
    if const { From::DTYPE.size() == 4 && To::DTYPE.size() <= 4 } {
        convert_lanes!(value, f32 => u32, f32_to_u32 if !To::DTYPE.is(DType::U32))
    } else {
        let wide: Lanewise<f64, L> = if const { From::DTYPE.size() == 8 } {
            value.reinterpret()
        } else {
            value.holding(L::f32_to_f64(value.reinterpret::<f32>().register))
        };
        int_to_int::<To, u64, L>(
            convert_lanes!(wide, f64 => u64, f64_to_u64 if !To::DTYPE.is(DType::U64)),
        )
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cast_tangent<To: Scalar, From: Scalar, L: Lanes>(
    tangent: Lanewise<From, L>,
) -> Lanewise<To, L> {
    if const { To::DTYPE.is_float() && From::DTYPE.is_float() } {
        cast(tangent)
    } else {
        tangent.whole(0)
    }
}

/// Whether going through f32 loses nothing, so that a half is still rounded once.
const fn fits_f32(dtype: DType) -> bool {
    dtype.is(DType::F32) || dtype.size() < 4
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_bf16<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    if const { !fits_f32(From::DTYPE) } {
        return Lanewise::build(value.lanes, |lane| {
            convert::<From, bf16>(value.lane(lane)).to_f32()
        });
    }
    let value = cast::<f32, From, L>(value);
    let bits = value.reinterpret::<u32>();
    let is_odd = bit_and(shift_right(bits, bits.whole::<u32>(16)), bits.whole(1));
    let rounded = bit_and(
        add(add(bits, bits.whole(0x7fff)), is_odd),
        bits.whole(0xffff_0000),
    );
    not_equal(value, value).choose(value, rounded.reinterpret())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_f16<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    /// The least magnitude that rounds to infinity.
    const OVERFLOW: i128 = 65_520;
    /// The bits of significand that f32 has over f16.
    const DROPPED: i128 = 13;
    if const { !fits_f32(From::DTYPE) } {
        return Lanewise::build(value.lanes, |lane| {
            convert::<From, f16>(value.lane(lane)).to_f32()
        });
    }
    let bits = cast::<f32, From, L>(value).reinterpret::<u32>();
    let magnitude = bit_and(bits, bits.whole(0x7fff_ffff)).reinterpret::<f32>();
    // Adding a number whose ULP is the half's rounds to it. That of 0.5 is the subnormals'.
    let scaled = add(
        bit_and(bits, bits.whole(0x7f80_0000)),
        bits.whole(DROPPED << 23),
    )
    .reinterpret::<f32>();
    let least = Lanewise::splat(value.lanes, 0.5);
    let shifter = less(scaled, least).choose(least, scaled);
    let overflows = less_equal(value.whole(OVERFLOW), magnitude);
    let rounded = overflows.choose(
        Lanewise::splat(value.lanes, f32::INFINITY),
        sub(add(magnitude, shifter), shifter),
    );
    bit_or(
        rounded.reinterpret::<u32>(),
        bit_and(bits, bits.whole(0x8000_0000)),
    )
    .reinterpret()
}
