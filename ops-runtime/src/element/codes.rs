//! Between an f32 and the code of an 8-bit float `T`. Neither way has a branch, so that a loop of them is vectorised.

use super::Storage;

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = f32::INFINITY.to_bits();
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// Exact.
#[inline(always)]
pub(crate) fn decode<T: Storage>(code: u8) -> f32 {
    let format = const { T::DTYPE.float8().unwrap() };
    let (size, sign) = (u32::from(code & 0x7f), u32::from(code & 0x80) << 24);
    let rebias = format.least_normal.to_bits() - (1 << FRACTION_BITS);
    let normal = f32::from_bits((size << (FRACTION_BITS - format.fraction_bits)) + rebias);
    let subnormal = size as i32 as f32 * (format.least_normal * format.epsilon());
    let fraction = size % (1 << format.fraction_bits);
    let finite = if size == fraction { subnormal } else { normal };
    let special = if fraction == 0 {
        f32::INFINITY
    } else {
        f32::NAN
    };
    let magnitude = if normal > format.largest {
        special
    } else {
        finite
    };
    f32::from_bits(magnitude.to_bits() | sign)
}

/// The nearest, with ties to even. What is beyond the largest value becomes that, infinities too.
#[inline(always)]
pub(crate) fn encode<T: Storage>(value: f32) -> u8 {
    let format = const { T::DTYPE.float8().unwrap() };
    let (dropped, least) = (
        FRACTION_BITS - format.fraction_bits,
        format.least_normal.to_bits(),
    );
    let size = (value.to_bits() & !SIGN).min(format.largest.to_bits());
    // Adding a number whose ULP is the format's rounds to it, and leaves the count of ULPs in the last bits.
    let power = (size & EXPONENT).max(least);
    let shifter = power + (dropped << FRACTION_BITS);
    let steps = (f32::from_bits(size) + f32::from_bits(shifter)).to_bits() - shifter;
    let code = (((power - least) >> dropped) + steps) | (value.to_bits() & SIGN) >> 24;
    (if value.is_nan() {
        format.nan.into()
    } else {
        code
    }) as u8
}
