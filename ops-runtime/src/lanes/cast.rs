//! The primitives that convert between types.

use super::{Lanes, Lanewise};
use crate::element::{Scalar, convert};
use crate::register::operation::{Equal, Less};
use opsmith_lang::DType;

/// Rust's `as`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cast<To: Scalar, From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<To, L> {
    if const { To::DTYPE.is(DType::Bool) || From::DTYPE.is(DType::Bool) } {
        value
            .compare::<Equal>(value.whole(0))
            .choose(value.whole(0), value.whole(1))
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
        let capped = greatest.compare::<Less>(value).choose(greatest, value);
        value = value.compare::<Less>(least).choose(least, capped);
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
