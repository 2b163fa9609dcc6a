//! The logistic function, and the activations made from it. `tools/fit_fast.py` prints the coefficients.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::{exp2_factors, last_octaves, limited};
use crate::numerics::short::{short_gate, short_gate_slope, short_sigmoid, short_sigmoid_slope};
use crate::ops::gelus::{GELU_TANH_CUBIC, gelu_tanh_cubic};
use crate::prelude::*;

/// `x`, but no further left than where `e^-x` is infinite, so that its quotient by that is no NaN.
#[op(helper)]
#[no_grad]
fn finite_on_the_left<T: Float>(x: T) -> T {
    let (_, high): (T, T) = last_octaves();
    if x < -high * LN_2 { -high * LN_2 } else { x }
}

/// Two factors of `e^-v`. `LOG2_E` is one word, which shows only in the tails.
#[op(helper)]
#[no_grad]
fn decay_factors<T: Float>(v: T) -> (T, T) {
    let (low, high): (T, T) = last_octaves();
    exp2_factors(limited(v, -high * LN_2, -low * LN_2), -LOG2_E)
}

/// `1 + e^-v`.
#[op(helper)]
#[no_grad]
fn divisor<T: Float>(v: T) -> T {
    let (scale, mantissa) = decay_factors(v);
    polynomial!(mantissa, [1.0, scale])
}

/// `sigmoid(v)` and `sigmoid(-v)`.
#[op(helper)]
#[no_grad]
fn logistic_pair<T: Float>(v: T) -> (T, T) {
    let (scale, mantissa) = decay_factors(v);
    let p = 1.0 / polynomial!(mantissa, [1.0, scale]);
    let q = if v > 0.0 {
        scale * mantissa * p
    } else {
        1.0 - p
    };
    (p, q)
}

#[op(helper)]
#[no_grad]
#[short_body(short_sigmoid_slope(x))]
fn sigmoid_slope<T: Float>(x: T) -> T {
    let (p, q) = logistic_pair(x);
    p * q
}

/// The logistic function, `1 / (1 + e^-x)`, within [the activations' bound](super).
#[op]
#[example(1.0 => 0.7310585786300049)]
#[grad(x = sigmoid_slope(x))]
#[short_body(short_sigmoid(x))]
pub fn sigmoid<T: Float>(x: T) -> T {
    1.0 / divisor(x)
}

/// Beyond this `rise`, one of the pair is zero in every type.
const STEEPEST_RISE: f64 = 1e4;

/// The derivative of `x sigmoid(v)`, given `x` times that of `v`.
#[op(helper)]
#[no_grad]
#[short_body(short_gate_slope(v, rise))]
fn gate_slope<T: Float>(v: T, rise: T) -> T {
    let (p, q) = logistic_pair(v);
    p * q.mul_add(limited(rise, -STEEPEST_RISE, STEEPEST_RISE), 1.0)
}

/// The sigmoid linear unit, `x * sigmoid(x)`, within [the activations' bound](super).
#[op]
#[example(2.0 => 1.7615941559557649)]
#[grad(x = gate_slope(x, x))]
#[short_body(short_gate(x, x))]
pub fn silu<T: Float>(x: T) -> T {
    finite_on_the_left(x) / divisor(x)
}

/// The usual approximation of `gelu`, `x * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))) / 2`, within
/// [the activations' bound](super) of that formula's exact value.
#[op]
#[example(1.0 => 0.8411919906082767)]
#[grad(x = gate_slope(gelu_tanh_cubic(x, GELU_TANH_CUBIC), gelu_tanh_cubic(x, 3.0 * GELU_TANH_CUBIC)))]
#[short_body(short_gate(x, gelu_tanh_cubic(x, GELU_TANH_CUBIC)))]
pub fn gelu_tanh<T: Float>(x: T) -> T {
    finite_on_the_left(x) / divisor(gelu_tanh_cubic(x, GELU_TANH_CUBIC))
}

/// `(ln(1 + e) - e) / e^2` for `e` from 0 to 1.
const LN_1P_F32: [f32; 8] = [
    -0.49999648,
    0.3332133,
    -0.24857217,
    0.19153848,
    -0.13754188,
    0.07920883,
    -0.0300683,
    0.0053654225,
];
const LN_1P_F64: [f64; 20] = [
    -0.4999999999999946,
    0.3333333333323526,
    -0.24999999993686325,
    0.19999999791559853,
    -0.16666662502087132,
    0.14285658933858297,
    -0.12499479879792297,
    0.1110750743563238,
    -0.09981020813852032,
    0.09013172282729502,
    -0.08081257565371606,
    0.07035631699544764,
    -0.057503382539808474,
    0.042301739042450104,
    -0.02674544097577371,
    0.013839600852981833,
    -0.005543612641317674,
    0.0015959136956139274,
    -0.00029179758222135137,
    2.5333490308636454e-5,
];

#[op(helper)]
#[no_grad]
fn ln_1p_curvature<T: Float>(e: T) -> T {
    match T {
        f32 => polynomial!(e, LN_1P_F32),
        f64 => polynomial!(e, LN_1P_F64),
    }
}

/// `e^-|x|`.
#[op(helper)]
#[no_grad]
fn decay<T: Float>(x: T) -> T {
    let (low, _): (T, T) = last_octaves();
    let a = x.abs();
    let (scale, mantissa) = exp2_factors(if a > -low * LN_2 { -low * LN_2 } else { a }, -LOG2_E);
    scale * mantissa
}

/// `ln(1 + e^x)`, within [the activations' bound](super).
#[op]
#[example(1.0 => 1.3132616875182228)]
#[grad(x = (if x > 0.0 { 1.0 } else { decay(x) }) / (1.0 + decay(x)))]
pub fn softplus<T: Float>(x: T) -> T {
    let (e, ramp) = (decay(x), if x > 0.0 { x } else { 0.0 });
    ramp + polynomial!(e, [e, e * ln_1p_curvature(e)])
}
