//! The short bodies, for calls that give only halves. `tools/fit.py` and `tools/fit_activation.py` print the
//! coefficients.
//!
//! They have no second words, no division and no rounding to a whole number, each of which is slow on a GPU.
//! None leaves its function's range, so `1 - sigmoid(x)` and `1 - tanh(x)^2` are never negative.

use std::f32::consts::{FRAC_1_PI, LOG2_E, PI};

use crate::numerics::exp_series::exp_is_extreme;
use crate::numerics::scaling::TO_INTEGER_F32;
use crate::prelude::*;

/// `(2^f - 1) / f` for `|f| <= 1/2`.
#[allow(clippy::approx_constant)]
const SHORT_EXP2_F32: [f32; 5] = [0.6931471, 0.24022351, 0.05550533, 0.009666252, 0.0013323013];

/// The power of two `s` and the small `g` for which a normal `2^(x y)` is `s (1 + g)`.
#[op(helper)]
#[no_grad]
fn exp2_of_product(x: f32, y: f32) -> (f32, f32) {
    let biased = x.mul_add(y, TO_INTEGER_F32 + 127.0);
    let f = x.mul_add(y, (TO_INTEGER_F32 + 127.0) - biased);
    (
        f32::from_bits(biased.to_bits() << 23),
        f * polynomial!(f, SHORT_EXP2_F32),
    )
}

/// These bits, less those of a float, are within 5.1% of its reciprocal.
const RECIPROCAL_BITS: u32 = 0x7ef3_11c7;

/// `1 / d` within 1.3 ULP, for `d` from 1 to 2^126. One step cubes the error, and the next squares it.
#[op(helper)]
#[no_grad]
fn reciprocal(d: f32) -> f32 {
    let rough = f32::from_bits(RECIPROCAL_BITS.wrapping_sub(d.to_bits()));
    let error = rough.mul_add(-d, 1.0);
    let better = error.mul_add(error, error).mul_add(rough, rough);
    better.mul_add(-d, 1.0).mul_add(better, better)
}

/// `sigmoid(x)` and `sigmoid(-x)`, where `x` is not extreme.
#[op(helper)]
#[no_grad]
fn logistic_pair(x: f32) -> (f32, f32) {
    let (scale, growth) = exp2_of_product(x, -LOG2_E);
    let e = scale.mul_add(growth, scale);
    let p = reciprocal(1.0 + e);
    (p, e * p)
}

#[op(helper)]
#[no_grad]
pub(crate) fn short_sigmoid(x: f32) -> f32 {
    let (p, _) = logistic_pair(x);
    let limit: f32 = if x > 0.0 { 1.0 } else { 0.0 };
    if exp_is_extreme(x) { limit } else { p }
}

#[op(helper)]
#[no_grad]
pub(crate) fn short_sigmoid_slope(x: f32) -> f32 {
    let (p, q) = logistic_pair(x);
    if exp_is_extreme(x) { 0.0 } else { p * q }
}

/// `x sigmoid(v)`, for a `v` that has the sign of `x`.
#[op(helper)]
#[no_grad]
pub(crate) fn short_gate(x: f32, v: f32) -> f32 {
    let (p, _) = logistic_pair(v);
    let limit = if x > 0.0 { x } else { -0.0 };
    if exp_is_extreme(v) { limit } else { x * p }
}

/// Its derivative, given `x` times that of `v`.
#[op(helper)]
#[no_grad]
pub(crate) fn short_gate_slope(v: f32, rise: f32) -> f32 {
    let (p, q) = logistic_pair(v);
    let limit: f32 = if v > 0.0 { 1.0 } else { -0.0 };
    if exp_is_extreme(v) {
        limit
    } else {
        p * q.mul_add(rise, 1.0)
    }
}

/// From here on `tanh` is within 4 ULP of 1, and below it rounding can't take the quotient past 1.
const TANH_SATURATED: f32 = 8.0;

/// With `n = e^(2|x|) - 1`, it is `n / (n + 2)`, in which nothing cancels.
#[op(helper)]
#[no_grad]
pub(crate) fn short_tanh(x: f32) -> f32 {
    let (scale, growth) = exp2_of_product(x.abs(), 2.0 * LOG2_E);
    let n = scale.mul_add(growth, scale - 1.0);
    let quotient = n * reciprocal(n + 2.0);
    (if x.abs() > TANH_SATURATED {
        1.0
    } else {
        quotient
    })
    .copysign(x)
}

/// `(log2 Q(a) + 1) / a`, where `Q(a)` is the chance that a standard normal variable exceeds `a`.
const SHORT_GELU_F32: [f32; 11] = [
    -1.1512172,
    -0.45854437,
    -0.0538478,
    0.008401191,
    -0.00086552725,
    3.72729e-5,
    3.6610754e-6,
    -7.308985e-7,
    5.405491e-8,
    -1.9897222e-9,
    3.0072084e-11,
];
/// `log2` of the derivative of `gelu` at `-a` over `a0 - a`, where `a0` is its root.
const SHORT_GELU_SLOPE_F32: [f32; 11] = [
    -0.5884277,
    -0.38267797,
    -0.56251955,
    -0.052364994,
    0.013242188,
    -0.0024639315,
    0.0003244616,
    -2.9025628e-5,
    1.664611e-6,
    -5.493228e-8,
    7.907073e-10,
];
/// How far those reach. Further left, `gelu` and its derivative are below 1e-35.
const GELU_REACH: f32 = 12.85;

#[op(helper)]
#[no_grad]
pub(crate) fn short_gelu(x: f32) -> f32 {
    let a = x.abs();
    let (scale, growth) = exp2_of_product(a, polynomial!(a, SHORT_GELU_F32));
    let ramp = if x < 0.0 { -0.0 } else { x };
    let y = (-0.5 * a).mul_add(scale.mul_add(growth, scale), ramp);
    if a > GELU_REACH { ramp } else { y }
}

/// Given how far left of zero its `root` is.
#[op(helper)]
#[no_grad]
pub(crate) fn short_gelu_slope(x: f32, root: f32) -> f32 {
    let a = x.abs();
    let (scale, growth) = exp2_of_product(polynomial!(a, SHORT_GELU_SLOPE_F32), 1.0);
    let left = (root - a) * scale.mul_add(growth, scale);
    let left = if a > GELU_REACH { -0.0 } else { left };
    if x > 0.0 { 1.0 - left } else { left }
}

/// `(sin r - r) / r^3` as a function of `r^2`, for `|r|` up to a little over pi/2.
/// The last is 2e-10 below the fit, so that no sine rounds to more than 1.
pub(crate) const SHORT_SINE_F32: [f32; 4] = [-0.1666666, 0.0083330665, -0.0001980944, 2.6049404e-6];
/// What rounding takes from pi.
const PI_LOW: f32 = -8.742278e-8;

/// `sin(a - k pi)`, where that angle is within about pi/2, negated if the top bit of `sign` is set.
#[op(helper)]
#[no_grad]
fn sine_from_half_turns(a: f32, k: f32, sign: u32) -> f32 {
    let r = k.mul_add(-PI_LOW, k.mul_add(-PI, a));
    let sine = (r * r * r).mul_add(polynomial!(r * r, SHORT_SINE_F32), r);
    f32::from_bits(sine.to_bits() ^ (sign & 0x8000_0000))
}

/// Up to here, two words of pi are enough, and the rounded `x / pi` keeps the remainder within the polynomial's interval.
pub(crate) const SHORT_ANGLE: f32 = 65_536.0;

#[op(helper)]
#[no_grad]
pub(crate) fn short_sincos(x: f32) -> (f32, f32) {
    let a = x.abs();
    let nearest = a.mul_add(FRAC_1_PI, TO_INTEGER_F32);
    let below = a.mul_add(FRAC_1_PI, -0.5) + TO_INTEGER_F32;
    (
        sine_from_half_turns(
            a,
            nearest - TO_INTEGER_F32,
            x.to_bits() ^ (nearest.to_bits() << 31),
        ),
        sine_from_half_turns(a, below - TO_INTEGER_F32 + 0.5, !(below.to_bits() << 31)),
    )
}
