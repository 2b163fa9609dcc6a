//! Rectifiers, exponential linear units, and activations that need only arithmetic.
//! `tools/fit_activation.py` prints the constants.

use crate::ops::exponential::exp_curvature;
use crate::ops::logistic::EXP_CURVATURE_REACH;
use crate::prelude::*;

/// `x` if it is positive, and otherwise 0. It keeps a NaN.
#[op]
#[example(-2.0 => 0.0)]
#[example(3 => 3)]
pub fn relu<T: Num>(x: T) -> T {
    if x <= 0 { 0 } else { x }
}

/// `x` if it is positive, and otherwise `alpha * x`.
#[op]
#[doc(alias = "prelu")]
#[example(-2.0, 0.25 => -0.500000)]
pub fn leaky_relu<T: Float>(x: T, #[param] alpha: T) -> T {
    if x > 0.0 {
        x
    } else if x == T::NEG_INFINITY && alpha == 0.0 {
        // The product would be a NaN.
        -alpha
    } else {
        alpha * x
    }
}

/// `e^x - 1` on the left, and 0 on the right, where a large `x` would take a rare branch in vain.
#[op(helper)]
fn exp_m1_left<T: Float>(x: T) -> T {
    exp_m1(if x > 0.0 { 0.0 } else { x })
}

/// The derivative of `elu` along `x`, `alpha e^x` on the left.
#[op(helper)]
#[no_grad]
fn elu_slope<T: Float>(x: T, alpha: T) -> T {
    if x > 0.0 {
        return 1.0;
    }
    // A subnormal e^x has too few digits to be multiplied up, so it comes in two factors.
    let root = exp(-0.5 * x.abs());
    alpha * root * root
}

/// The exponential linear unit: `x` if it is positive, and otherwise `alpha * (e^x - 1)`, within
/// 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[example(-1.0, 2.0 => -1.2642411176571153)]
#[grad(x = elu_slope(x, alpha))]
pub fn elu<T: Float>(x: T, #[param] alpha: T) -> T {
    if x > 0.0 { x } else { alpha * exp_m1_left(x) }
}

/// 2^64, which keeps the remainder of a division by a tiny `alpha` from underflowing.
const CELU_SCALE_UP: f64 = 18_446_744_073_709_551_616.0;

/// The derivative of `celu` along `x`, `e^(x / alpha)` on the left. The exponential would magnify
/// the rounding error of the quotient, so that is carried in a second word.
#[op(helper)]
#[no_grad]
fn celu_slope<T: Float>(x: T, alpha: T) -> T {
    let scale: T = if alpha < 1.0 { CELU_SCALE_UP } else { 1.0 };
    let (x, alpha) = (if x > 0.0 { 0.0 } else { x * scale }, alpha * scale);
    let q = x / alpha;
    let q_low = q.mul_add(-alpha, x) / alpha;
    let e = exp(q);
    if q_low.is_finite() {
        e.mul_add(q_low, e)
    } else {
        e
    }
}

/// The derivative of `celu` along `alpha`: on the left, `(1 - q) e^q - 1` for `q = x / alpha`.
///
/// Near zero that is `b - q (q + b)` for `b = e^q - 1 - q`, and `b` follows from its value at
/// `q / 2`, which doubles the reach of `exp_curvature`.
#[op(helper)]
#[no_grad]
fn celu_alpha_slope<T: Float>(x: T, alpha: T) -> T {
    if x > 0.0 {
        return 0.0;
    }
    let q = x / alpha;
    let half = 0.5 * q;
    if half.abs() < EXP_CURVATURE_REACH {
        let half_bend = half * half * exp_curvature(half);
        let half_growth = half + half_bend;
        let bend = half_growth.mul_add(half_growth, 2.0 * half_bend);
        return (q + bend).mul_add(-q, bend);
    }
    let e = exp(q);
    if e == 0.0 {
        -1.0
    } else {
        e.mul_add(1.0 - q, -1.0)
    }
}

/// The continuously differentiable `elu`: `x` if it is positive, and otherwise
/// `alpha * (e^(x / alpha) - 1)`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[require(alpha > 0.0)]
#[example(-1.0, 2.0 => -0.7869386805747332)]
#[domain(alpha = 0.25..=4.0)]
#[grad(x = celu_slope(x, alpha), alpha = celu_alpha_slope(x, alpha))]
pub fn celu<T: Float>(x: T, #[param] alpha: T) -> T {
    let q = x / alpha;
    // A subnormal quotient has too few digits to be multiplied up, and there the curve is `x`.
    if x > 0.0 || q.abs() < T::Compute::MIN_POSITIVE {
        x
    } else {
        alpha * exp_m1_left(q)
    }
}

/// The slope of `selu` on the right, less 1, and how far below zero it levels off on the left.
const SELU_EXCESS: f64 = 0.050700987355480495;
const SELU_DEPTH: f64 = 1.7580993408473768;

/// The scaled exponential linear unit, about `1.0507 * elu(x, 1.6733)`, within 4 ULP or an
/// absolute 1e-35 (1e-300 in f64). It keeps the mean and variance of a standard normal input.
#[op]
#[example(-1.0 => -1.1113307378125628)]
pub fn selu<T: Float>(x: T) -> T {
    if x > 0.0 {
        // The whole slope rounds up in f32, by enough to overflow where the true product doesn't.
        x.mul_add(SELU_EXCESS, x)
    } else {
        exp_m1_left(x) * SELU_DEPTH
    }
}

/// A piecewise linear `sigmoid`, `clip((x + 3) / 6, 0, 1)`, within 4 ULP.
#[op]
#[doc(alias = "hardsigmoid")]
#[example(1.5 => 0.75)]
pub fn hard_sigmoid<T: Float>(x: T) -> T {
    // Clipping before anything is rounded puts the kinks at exactly -3 and 3.
    (clip(x, -3.0, 3.0) + 3.0) / 6.0
}

/// The derivative of `hard_swish`, in a form that is exact until after it has cancelled.
#[op(helper)]
#[no_grad]
fn hard_swish_slope<T: Float>(x: T) -> T {
    if x < -3.0 {
        0.0
    } else if x > 3.0 {
        1.0
    } else {
        (x + 1.5) / 3.0
    }
}

/// `x * hard_sigmoid(x)`, within 4 ULP.
#[op]
#[doc(alias = "hardswish", alias = "hard_silu")]
#[example(1.5 => 1.125)]
#[grad(x = hard_swish_slope(x))]
pub fn hard_swish<T: Float>(x: T) -> T {
    // The product would be a NaN at minus infinity.
    if x < -3.0 { -0.0 } else { x * hard_sigmoid(x) }
}

/// The derivative of `softsign`. Its divisor's square could overflow, so it divides first.
#[op(helper)]
#[no_grad]
fn softsign_slope<T: Float>(x: T) -> T {
    let inverse = 1.0 / (1.0 + x.abs());
    inverse * inverse
}

/// `x / (1 + |x|)`, within 4 ULP.
#[op]
#[doc(alias = "soft_sign")]
#[example(3.0 => 0.75)]
#[grad(x = softsign_slope(x))]
pub fn softsign<T: Float>(x: T) -> T {
    let a = x.abs();
    let magnitude = if a.is_infinite() { 1.0 } else { a / (1.0 + a) };
    magnitude.copysign(x)
}
