//! Exponentials. `tools/fit.py` and `tools/fit_exponential.py` print the coefficients.

use std::f64::consts::{LN_2, LN_10};

use crate::numerics::exp_series::{
    add_ln_2_low, exp_is_extreme, exp_overflows, exp_parts, exp_underflows, reduce_by_ln_2,
};
use crate::numerics::scaling::{power_of_two, times_power_of_two};
use crate::numerics::two_word::{fast_two_sum, two_mul_add, two_product};
use crate::prelude::*;

/// The exponential function, within 1 ULP.
#[op]
#[example(2.0 => 7.38905609893065)]
#[reference(f64::exp, ulp = 1)]
#[grad(x = out)]
pub fn exp<T: Float>(x: T) -> T {
    let (k, m) = exp_parts(x);
    // A masked softmax is full of very negative arguments, so those stay off the rare branch.
    let underflows = exp_underflows(x);
    if rare!(exp_is_extreme(x) && !underflows) {
        // A wild `k` could make a subnormal, which is slow even where it isn't used.
        let y = times_power_of_two(m, if exp_overflows(x) { 0.0 } else { k });
        return if exp_overflows(x) { T::INFINITY } else { y };
    }
    if underflows { 0.0 } else { m * power_of_two(k) }
}

/// `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`, fitted to the relative error of `e^r - 1`.
const EXP_M1_F32: [f32; 6] = [
    0.5,
    0.16666666,
    0.041666478,
    0.008333567,
    0.0013933689,
    0.00019743294,
];
const EXP_M1_F64: [f64; 11] = [
    0.5,
    0.16666666666666677,
    0.04166666666666661,
    0.008333333333321468,
    0.0013888888888923807,
    0.00019841269886462318,
    2.4801587237462303e-5,
    2.7557243924046125e-6,
    2.7557353043306007e-7,
    2.510912275086073e-8,
    2.0889416872132433e-9,
];

/// `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`, for results that are carried in two words.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_curvature<T: Float>(r: T) -> T {
    match T {
        f32 => polynomial!(r, EXP_M1_F32),
        f64 => polynomial!(r, EXP_M1_F64),
    }
}

/// `e^x - 1` in two words, for `x >= 0` and not extreme.
///
/// It is `(2^k r + 2^k - 1) + 2^k (e^r - 1 - r)`. The first term is exact while `k < 3`, which
/// is where subtracting 1 cancels, and is within half an ULP beyond. The second is small.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_m1_pair<T: Float>(x: T) -> (T, T) {
    let (k, r) = reduce_by_ln_2(x);
    let r_low = add_ln_2_low(-k, 0.0);
    let rest = (r * r).mul_add(exp_curvature(r), r_low.mul_add(r, r_low));
    let scale = power_of_two(k);
    two_mul_add(scale, rest, scale.mul_add(r, scale - 1.0))
}

/// Below this, `e^x - 1` rounds to -1 in every type.
const EXP_M1_FLAT: f64 = -40.0;

/// `e^x - 1`, within 1 ULP even where it is tiny.
#[op]
#[doc(alias = "expm1")]
#[example(0.001 => 0.0010005001667083417)]
#[reference(f64::exp_m1, ulp = 1)]
#[grad(x = exp(x))]
pub fn exp_m1<T: Float>(x: T) -> T {
    let x = if x < EXP_M1_FLAT { EXP_M1_FLAT } else { x };
    if rare!(exp_is_extreme(x)) {
        return exp_of_pair_extreme(x, 0.0);
    }
    // The terms are those of `exp_m1_pair`, with the first in two words whatever `k` is.
    let (k, r) = reduce_by_ln_2(x);
    let r_low = add_ln_2_low(-k, 0.0);
    let (square, curvature) = (r * r, exp_curvature(r));
    let growth = square.mul_add(curvature, r);
    let rest = square.mul_add(curvature, r_low.mul_add(growth, r_low));
    let scale = power_of_two(k);
    let (offset, offset_low) = fast_two_sum(scale, -1.0);
    let (line, line_low) = two_mul_add(scale, r, offset);
    (line + scale.mul_add(rest, line_low + offset_low)).copysign(x)
}

/// The whole `k` and the `m`, good to about 0.65 ULP, for which `e^(x + x_low) = 2^k m`.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_of_pair_parts<T: Float>(x: T, x_low: T) -> (T, T) {
    let (k, r) = reduce_by_ln_2(x);
    let r_low = add_ln_2_low(-k, x_low);
    let (square, curvature) = (r * r, exp_curvature(r));
    let (line, line_low) = fast_two_sum(1.0, r);
    // `r_low` is as large as an ULP of `x`, so it needs the whole derivative, e^r.
    let low = r_low.mul_add(square.mul_add(curvature, line), line_low);
    (k, line + square.mul_add(curvature, low))
}

/// `m * 2^k` for `m` from about 0.4 to 3 and a whole `k` of any size.
#[op(helper)]
#[no_grad]
pub(crate) fn scale_to_limits<T: Float>(m: T, k: T) -> T {
    if exp_underflows(k * LN_2) {
        0.0
    } else if exp_underflows(-k * LN_2) {
        T::INFINITY
    } else {
        times_power_of_two(m, k)
    }
}

/// `e^(x + x_low)` where it may be zero, subnormal or infinite.
#[op(helper)]
#[no_grad]
fn exp_of_pair_extreme<T: Float>(x: T, x_low: T) -> T {
    if rare!(!exp_overflows(x)) {
        let (k, m) = exp_of_pair_parts(x, x_low);
        return scale_to_limits(m, k);
    }
    T::INFINITY
}

/// `(2^f - 1 - f ln 2) / f^2` for `|f| <= 1/2`.
const EXP2_F32: [f32; 5] = [
    0.24022648,
    0.05550362,
    0.009618504,
    0.0013390199,
    0.0001532725,
];
const EXP2_F64: [f64; 10] = [
    0.24022650695910122,
    0.05550410866482074,
    0.009618129107597023,
    0.00133335581466855,
    0.00015403530454022579,
    1.52527335474156e-5,
    1.3215436629201422e-6,
    1.0178184453655717e-7,
    7.073576102041129e-9,
    4.436329704379254e-10,
];

#[op(helper)]
#[no_grad]
fn exp2_curvature<T: Float>(f: T) -> T {
    match T {
        f32 => polynomial!(f, EXP2_F32),
        f64 => polynomial!(f, EXP2_F64),
    }
}

/// `2^f` for `|f| <= 1/2`.
#[op(helper)]
#[no_grad]
fn exp2_reduced<T: Float>(f: T) -> T {
    let (line, line_low) = two_mul_add(f, LN_2, 1.0);
    line + (f * f).mul_add(exp2_curvature(f), line_low)
}

/// `2^x` where it may be zero, subnormal or infinite.
#[op(helper)]
#[no_grad]
fn exp2_extreme<T: Float>(x: T) -> T {
    if rare!(!exp_overflows(x * LN_2)) {
        let k = x.round_ties_even();
        return scale_to_limits(exp2_reduced(x - k), k);
    }
    T::INFINITY
}

/// The derivative of `exp2`, which stays finite a little further than `exp2` does.
#[op(helper)]
#[no_grad]
pub(crate) fn exp2_slope<T: Float>(x: T, out: T) -> T {
    if rare!(out.is_infinite()) {
        return exp2_extreme(x - 1.0) * LN_2 * 2.0;
    }
    out * LN_2
}

/// `2^x`, within 1 ULP, and exact for a whole `x`.
#[op]
#[example(2.5 => 5.656854249492381)]
#[reference(f64::exp2, ulp = 1)]
#[grad(x = exp2_slope(x, out))]
pub fn exp2<T: Float>(x: T) -> T {
    let exponent = x * LN_2;
    let underflows = exp_underflows(exponent);
    if rare!(exp_is_extreme(exponent) && !underflows) {
        return exp2_extreme(x);
    }
    let k = x.round_ties_even();
    if underflows {
        0.0
    } else {
        exp2_reduced(x - k) * power_of_two(k)
    }
}

/// What rounding takes from ln 10.
const LN_10_LOW_F32: f32 = -3.1975436e-8;
const LN_10_LOW_F64: f64 = -2.1707562233822494e-16;

/// `sum` plus the part of `x ln 10` that `x * LN_10` lacks.
#[op(helper)]
#[no_grad]
fn add_ln_10_low<T: Float>(x: T, sum: T) -> T {
    match T {
        f32 => x.mul_add(LN_10_LOW_F32, sum),
        f64 => x.mul_add(LN_10_LOW_F64, sum),
    }
}

/// `10^x`, within 1 ULP, and exact where the type can hold the result.
#[op]
#[example(2.5 => 316.22776601683796)]
#[domain(x = -4.0..=4.0)]
#[grad(x = out * LN_10)]
pub fn exp10<T: Float>(x: T) -> T {
    let (exponent, low) = two_product(x, LN_10);
    let low = add_ln_10_low(x, low);
    let underflows = exp_underflows(exponent);
    if rare!(exp_is_extreme(exponent) && !underflows) {
        return exp_of_pair_extreme(exponent, low);
    }
    let (k, m) = exp_of_pair_parts(exponent, low);
    if underflows { 0.0 } else { m * power_of_two(k) }
}
