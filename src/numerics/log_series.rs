//! Logarithms in f64, from a series. `tools/fit.py` and `tools/fit_exponential.py` print the constants.
//!
//! With `x = 2^k (1 + f)`, a polynomial in `f` would be long. With `s = f / (2 + f)`,
//! `ln(1 + f) = 2 atanh(s)` and `2s = f - f^2/2 + s f^2/2`, so the error of `s` enters only at the
//! third order.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2, LOG10_E};

use crate::numerics::exp_series::add_ln_2_low;
use crate::numerics::scaling::{octaves_and_mantissa, power_of_two};
use crate::numerics::two_word::{fast_two_sum, quotient_pair, two_mul_add, two_product};
use crate::prelude::*;

/// `2 (atanh(s) - s) / s^3` as a function of `s^2`, for `s = f / (2 + f)`.
pub(crate) const LN_F64: [f64; 7] = [
    0.6666666666666734,
    0.39999999999417085,
    0.2857142874188026,
    0.2222219862308171,
    0.18183561824926756,
    0.15314112534731245,
    0.14795347150362012,
];

/// The `k` and the `f` of `x / 2^shift`.
#[op(helper)]
#[no_grad]
fn reduce(x: f64, shift: f64) -> (f64, f64) {
    let (k, m) = octaves_and_mantissa(x);
    (k - shift, m - 1.0)
}

/// `ln(x / 2^shift)` for a positive, normal `x`, with `k ln 2 + f` in two words.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_by_series(x: f64, shift: f64) -> f64 {
    let (k, f) = reduce(x, shift);
    let (high, low) = add_octaves(k, f);
    let s = f / (2.0 + f);
    let square = s * s;
    let half = 0.5 * f;
    let series = square.mul_add(polynomial!(square, LN_F64), half * f);
    high + half.mul_add(-f, s.mul_add(series, low))
}

/// `ln(1 + f)` as `f - f^2/2`, rounded, and a rest that is at most a twentieth of it.
#[op(helper)]
#[no_grad]
fn ln_reduced(f: f64) -> (f64, f64) {
    let (parabola, low) = two_mul_add(-0.5 * f, f, f);
    let s = f / (2.0 + f);
    let square = s * s;
    let series = (0.5 * f).mul_add(f, square * polynomial!(square, LN_F64));
    (parabola, s.mul_add(series, low))
}

/// `k ln 2 + y` in two words, for `|y|` below `ln 2`.
#[op(helper)]
#[no_grad]
fn add_octaves(k: f64, y: f64) -> (f64, f64) {
    let high = k.mul_add(LN_2, y);
    (high, add_ln_2_low(k, k.mul_add(LN_2, -high) + y))
}

/// `ln(1 + x + x_low)`, for `x` between -1 and 2^1021.
///
/// The rounded `1 + x` only chooses `k`. Then `1 + x = 2^k (1 + f)` gives `f` from `x` itself.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_1p_by_series(x: f64, x_low: f64) -> f64 {
    let (k, _) = octaves_and_mantissa(1.0 + x);
    let scale = power_of_two(-k);
    let (f, f_low) = two_mul_add(x, scale, scale - 1.0);
    let f_low = x_low.mul_add(scale, f_low);
    // `f_low` enters through the derivative, 1 / (1 + f), for which 1 - f + f^2 is near enough.
    let slope = f.mul_add(f - 1.0, 1.0);
    let (y, rest) = ln_reduced(f);
    let (high, low) = add_octaves(k, y);
    high + (low + f_low.mul_add(slope, rest))
}

/// What rounding takes from `LOG2_E`.
pub(crate) const LOG2_E_LOW_F64: f64 = 2.0355273740931033e-17;

/// `log2(x / 2^shift)` as `k + ln(1 + f) / ln 2`.
#[op(helper)]
#[no_grad]
pub(crate) fn log2_by_series(x: f64, shift: f64) -> f64 {
    let (k, f) = reduce(x, shift);
    let (y, rest) = ln_reduced(f);
    let (high, low) = two_mul_add(y, LOG2_E, k);
    high + rest.mul_add(LOG2_E, y.mul_add(LOG2_E_LOW_F64, low))
}

/// What rounding takes from `LOG10_2` and `LOG10_E`.
const LOG10_2_LOW_F64: f64 = -2.8037281277851704e-18;
const LOG10_E_LOW_F64: f64 = 1.098319650216765e-17;

/// `log10(x / 2^shift)` as `k log10(2) + ln(1 + f) / ln 10`.
#[op(helper)]
#[no_grad]
pub(crate) fn log10_by_series(x: f64, shift: f64) -> f64 {
    let (k, f) = reduce(x, shift);
    let (y, rest) = ln_reduced(f);
    let (whole, whole_low) = two_product(k, LOG10_2);
    let (high, low) = two_mul_add(y, LOG10_E, whole);
    let low = y.mul_add(LOG10_E_LOW_F64, k.mul_add(LOG10_2_LOW_F64, low + whole_low));
    high + rest.mul_add(LOG10_E, low)
}

/// `(ln m - u - u^3/12) / u^5` as a function of `u^2`, for `u = 2 (m - 1) / (m + 1)`.
const LN_PRECISE_F64: [f64; 8] = [
    0.012499999999999994,
    0.002232142857144046,
    0.0004340277776915512,
    8.877841231207363e-5,
    1.877997876767563e-5,
    4.069902822125879e-6,
    8.908020339190648e-7,
    2.285120108445403e-7,
];

const TWELFTH: f64 = 1.0 / 12.0;
/// What rounding takes from 1/12.
const TWELFTH_LOW_F64: f64 = 4.625929269271485e-18;

/// `ln(x / 2^shift)` in two words.
///
/// An exponential multiplies the relative error of its argument by that argument, up to 745. So
/// all of `u + u^3 (1/12 + u^2 series)` is carried in two words, but for the series itself.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_pair_by_series(x: f64, shift: f64) -> (f64, f64) {
    let (k, f) = reduce(x, shift);
    let (sum, sum_low) = fast_two_sum(2.0, f);
    let (u, u_low) = quotient_pair(f + f, sum, sum_low);
    let (z, z_low) = two_product(u, u);
    let (cube, cube_low) = two_product(z, u);
    let cube_low = z_low.mul_add(u, cube_low);
    let series = polynomial!(z, LN_PRECISE_F64);
    let series_low = z_low.mul_add(series, TWELFTH_LOW_F64);
    let (factor, factor_low) = two_mul_add(z, series, TWELFTH);
    let (high, low) = two_mul_add(cube, factor, u);
    let low = cube.mul_add(factor_low + series_low, cube_low.mul_add(factor, low));

    // `u_low` enters through the derivative, 1 / (1 - z/4).
    let slope = z.mul_add(0.015625, 0.0625).mul_add(z, 0.25).mul_add(z, 1.0);
    let (high, lost) = add_octaves(k, high);
    (high, lost + u_low.mul_add(slope, low))
}
