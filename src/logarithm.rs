//! Logarithms. `tools/fit.py` and `tools/fit_exponential.py` print the coefficients.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2, LOG10_E};

use crate::exponential::add_ln_2_low;
use crate::pair::{two_mul_add, two_product};
use crate::prelude::*;
use crate::scaling::power_of_two;

/// The bits of `sqrt(1/2)`, where the logarithm's reduced argument starts.
const SQRT_HALF_BITS_F32: u32 = 0x3f35_04f3;
const SQRT_HALF_BITS_F64: u64 = 0x3fe6_a09e_667f_3bcd;
/// The bits of 1.
const ONE_BITS_F64: u64 = 0x3ff0_0000_0000_0000;
/// The bits of 2^52, whose ULP is 1. Few instruction sets convert 64-bit integers to floats.
const UNIT_ULP_BITS_F64: u64 = 0x4330_0000_0000_0000;

/// The whole `k` and the `m`, from `sqrt(1/2)` to `sqrt(2)`, for which a normal `x = 2^k m`.
#[op(helper)]
pub(crate) fn ln_parts<T: Float>(x: T) -> (T, T) {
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

/// `(ln(1 + f) - f) / f^2`, for `1 + f` from `sqrt(1/2)` to `sqrt(2)`.
const LN_F32: [f32; 9] = [
    -0.49999988,
    0.33333325,
    -0.250016,
    0.20002003,
    -0.16608766,
    0.14181134,
    -0.13244562,
    0.12909089,
    -0.07623974,
];
/// `2 (atanh(s) - s) / s^3` as a function of `s^2`, for `s = f / (2 + f)`.
const LN_F64: [f64; 7] = [
    0.6666666666666734,
    0.39999999999417085,
    0.2857142874188026,
    0.2222219862308171,
    0.18183561824926756,
    0.15314112534731245,
    0.14795347150362012,
];

/// `ln(1 + f) - f + low`.
///
/// In f64 a polynomial in `f` would be long. With `s = f / (2 + f)`, `ln(1 + f) = 2 atanh(s)`
/// and `2s = f - f^2/2 + s f^2/2`, so the error of `s` enters only at the third order.
#[op(helper)]
fn ln_remainder<T: Float>(f: T, low: T) -> T {
    match T {
        f32 => (f * f).mul_add(polynomial!(f, LN_F32), low),
        f64 => {
            let s = f / (2.0 + f);
            let square = s * s;
            let half = 0.5 * f;
            let series = square.mul_add(polynomial!(square, LN_F64), half * f);
            half.mul_add(-f, s.mul_add(series, low))
        }
    }
}

/// `ln(2^k m)` as `k ln 2 + f + (ln(1 + f) - f)`, with `f = m - 1` and the first sum in two words.
#[op(helper)]
pub(crate) fn ln_of_parts<T: Float>(k: T, m: T) -> T {
    let f = m - 1.0;
    let high = k.mul_add(LN_2, f);
    let low = k.mul_add(LN_2, -high) + f;
    high + ln_remainder(f, add_ln_2_low(k, low))
}

/// Whether `x` is anything but a positive normal number: one comparison of its bits.
#[op(helper)]
pub(crate) fn ln_is_special<T: Float>(x: T) -> bool {
    match T {
        f32 => x.to_bits().wrapping_sub(1 << 23) >= 254 << 23,
        f64 => x.to_bits().wrapping_sub(1 << 52) >= 2046 << 52,
    }
}

/// 2 to this power makes any subnormal number normal.
const SUBNORMAL_SHIFT: f64 = 54.0;

/// `ln_parts` for any positive, finite `x`, subnormal or not.
#[op(helper)]
pub(crate) fn ln_parts_of_any<T: Float>(x: T) -> (T, T) {
    let shift: T = if x < T::MIN_POSITIVE {
        SUBNORMAL_SHIFT
    } else {
        0.0
    };
    let (k, m) = ln_parts(x * power_of_two(shift));
    (k - shift, m)
}

/// A logarithm of `x` in any base, given what it is if `x` is positive and finite.
#[op(helper)]
fn ln_special<T: Float>(x: T, ordinary: T) -> T {
    if x == 0.0 {
        T::NEG_INFINITY
    } else if x < 0.0 {
        T::NAN
    } else if x.is_finite() {
        ordinary
    } else {
        x
    }
}

/// The natural logarithm, within 1 ULP.
#[op]
#[doc(alias = "log")]
#[example(3.0 => 1.0986122886681098)]
#[reference(f64::ln, ulp = 1)]
#[domain(x = 0.01..=100.0)]
#[grad(x = 1.0 / x)]
pub fn ln<T: Float>(x: T) -> T {
    if rare!(ln_is_special(x)) {
        let (k, m) = ln_parts_of_any(x);
        return ln_special(x, ln_of_parts(k, m));
    }
    let (k, m) = ln_parts(x);
    ln_of_parts(k, m)
}

/// `(ln(1 + f) - f + f^2/2) / f^3`, for `1 + f` from `sqrt(1/2)` to `sqrt(2)`.
const LN_TAIL_F32: [f32; 9] = [
    0.33333313,
    -0.25000012,
    0.20002073,
    -0.16667852,
    0.1422023,
    -0.124082774,
    0.118863225,
    -0.11660123,
    0.06732009,
];

/// `ln(1 + f) - f + f^2/2 + low`, by the methods of `ln_remainder`.
#[op(helper)]
fn ln_tail<T: Float>(f: T, low: T) -> T {
    match T {
        f32 => (f * f * f).mul_add(polynomial!(f, LN_TAIL_F32), low),
        f64 => {
            let s = f / (2.0 + f);
            let square = s * s;
            let series = (0.5 * f).mul_add(f, square * polynomial!(square, LN_F64));
            s.mul_add(series, low)
        }
    }
}

/// `ln(1 + f)` as `f - f^2/2`, rounded, and a rest that is at most a twentieth of it.
#[op(helper)]
fn ln_reduced<T: Float>(f: T) -> (T, T) {
    let (parabola, low) = two_mul_add(-0.5 * f, f, f);
    (parabola, ln_tail(f, low))
}

/// `k ln 2 + y + y_low` in two words, for `|y| <= ln(2) / 2`.
#[op(helper)]
pub(crate) fn add_ln_2_multiple<T: Float>(k: T, y: T, y_low: T) -> (T, T) {
    let high = k.mul_add(LN_2, y);
    let low = k.mul_add(LN_2, -high) + y;
    (high, add_ln_2_low(k, low) + y_low)
}

/// What rounding takes from `LOG2_E`.
const LOG2_E_LOW_F32: f32 = 1.925963e-8;
const LOG2_E_LOW_F64: f64 = 2.0355273740931033e-17;

/// `sum` plus the part of `y / ln 2` that `y * LOG2_E` lacks.
#[op(helper)]
fn add_log2_low<T: Float>(y: T, sum: T) -> T {
    match T {
        f32 => y.mul_add(LOG2_E_LOW_F32, sum),
        f64 => y.mul_add(LOG2_E_LOW_F64, sum),
    }
}

/// `log2(2^k m)` as `k + ln(m) / ln 2`.
#[op(helper)]
fn log2_of_parts<T: Float>(k: T, m: T) -> T {
    let (y, rest) = ln_reduced(m - 1.0);
    let (high, low) = two_mul_add(y, LOG2_E, k);
    high + rest.mul_add(LOG2_E, add_log2_low(y, low))
}

/// The logarithm in base 2, within 1 ULP, and exact at powers of two.
#[op]
#[example(3.0 => 1.584962500721156)]
#[reference(f64::log2, ulp = 1)]
#[domain(x = 0.01..=100.0)]
#[grad(x = LOG2_E / x)]
pub fn log2<T: Float>(x: T) -> T {
    if rare!(ln_is_special(x)) {
        let (k, m) = ln_parts_of_any(x);
        return ln_special(x, log2_of_parts(k, m));
    }
    let (k, m) = ln_parts(x);
    log2_of_parts(k, m)
}

/// What rounding takes from `LOG10_2` and `LOG10_E`.
const LOG10_2_LOW_F32: f32 = -1.4320989e-8;
const LOG10_2_LOW_F64: f64 = -2.8037281277851704e-18;
const LOG10_E_LOW_F32: f32 = -1.010305e-8;
const LOG10_E_LOW_F64: f64 = 1.098319650216765e-17;

/// `sum` plus the part of `(k ln 2 + y) / ln 10` that `k * LOG10_2 + y * LOG10_E` lacks.
#[op(helper)]
fn add_log10_low<T: Float>(k: T, y: T, sum: T) -> T {
    match T {
        f32 => y.mul_add(LOG10_E_LOW_F32, k.mul_add(LOG10_2_LOW_F32, sum)),
        f64 => y.mul_add(LOG10_E_LOW_F64, k.mul_add(LOG10_2_LOW_F64, sum)),
    }
}

/// `log10(2^k m)` as `k log10(2) + ln(m) / ln 10`.
#[op(helper)]
fn log10_of_parts<T: Float>(k: T, m: T) -> T {
    let (y, rest) = ln_reduced(m - 1.0);
    let (whole, whole_low) = two_product(k, LOG10_2);
    let (high, low) = two_mul_add(y, LOG10_E, whole);
    high + rest.mul_add(LOG10_E, add_log10_low(k, y, low + whole_low))
}

/// The logarithm in base 10, within 1 ULP, and exact at powers of ten.
#[op]
#[example(3.0 => 0.47712125471966244)]
#[domain(x = 0.01..=100.0)]
#[grad(x = LOG10_E / x)]
pub fn log10<T: Float>(x: T) -> T {
    if rare!(ln_is_special(x)) {
        let (k, m) = ln_parts_of_any(x);
        return ln_special(x, log10_of_parts(k, m));
    }
    let (k, m) = ln_parts(x);
    log10_of_parts(k, m)
}

/// Below this, the `2^-k` of `ln_1p_of_pair` is normal. Above it, `1 + x` is `x` in every type.
const LN_1P_REACH: f64 = 1e37;

/// `ln(1 + x + x_low)` for `x` between -1 and `LN_1P_REACH`.
///
/// The rounded `1 + x` only chooses `k`. Then `1 + x = 2^k (1 + f)` gives `f` from `x` itself.
#[op(helper)]
pub(crate) fn ln_1p_of_pair<T: Float>(x: T, x_low: T) -> T {
    let (k, _) = ln_parts(1.0 + x);
    let scale = power_of_two(-k);
    let (f, f_low) = two_mul_add(x, scale, scale - 1.0);
    let f_low = x_low.mul_add(scale, f_low);
    // `f_low` enters through the derivative, 1 / (1 + f), for which 1 - f + f^2 is near enough.
    let slope = f.mul_add(f - 1.0, 1.0);
    let (y, rest) = ln_reduced(f);
    let (high, low) = add_ln_2_multiple(k, y, f_low.mul_add(slope, rest));
    high + low
}

/// `ln(1 + x)`, within 1 ULP even where it is tiny.
#[op]
#[doc(alias = "log1p")]
#[example(0.001 => 0.0009995003330835331)]
#[reference(f64::ln_1p, ulp = 1)]
#[domain(x = -0.99..=16.0)]
#[grad(x = 1.0 / (1.0 + x))]
pub fn ln_1p<T: Float>(x: T) -> T {
    if rare!(x <= -1.0 || x > LN_1P_REACH) {
        return ln(1.0 + x);
    }
    ln_1p_of_pair(x, 0.0).copysign(x)
}
