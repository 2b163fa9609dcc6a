//! The logistic function and the activations made from it. `tools/fit.py` and
//! `tools/fit_activation.py` print the constants.
//!
//! A value takes its exponential before any branch, so that a slope that makes the same call shares it.

use crate::numerics::exp_series::{exp_is_extreme, exp_normal, exp_underflows};
use crate::numerics::short::{short_gate, short_gate_slope, short_sigmoid, short_sigmoid_slope};
use crate::numerics::two_word::{divide_pairs, two_product, two_sum};
use crate::ops::exponential::exp_curvature;
use crate::prelude::*;

/// How far from zero `exp_curvature` reaches. Further out, little cancels in `e^d - 1`.
pub(crate) const EXP_CURVATURE_REACH: f64 = 0.34;

/// `e - e0` without cancellation, where `e = e0 e^d`.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_rise<T: Float>(e: T, e0: T, d: T) -> T {
    if d.abs() < EXP_CURVATURE_REACH {
        e0 * (d * d).mul_add(exp_curvature(d), d)
    } else {
        e - e0
    }
}

/// The derivative of `sigmoid`, which is `e out^2` for `e = e^-x`, and `e^-|x|` far out.
#[op(helper)]
#[no_grad]
#[short_body(short_sigmoid_slope(x))]
fn sigmoid_slope<T: Float>(x: T, e: T, out: T) -> T {
    let underflows = exp_underflows(-x.abs());
    if rare!(exp_is_extreme(x) && !underflows) {
        return exp(-x.abs());
    }
    if underflows { 0.0 } else { e * out * out }
}

/// The logistic function, `1 / (1 + e^-x)`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[doc(alias = "expit", alias = "logistic")]
#[example(1.0 => 0.7310585786300049)]
#[grad(x = sigmoid_slope(x, exp_normal(-x), out))]
#[short_body(short_sigmoid(x))]
pub fn sigmoid<T: Float>(x: T) -> T {
    let e = exp_normal(-x);
    if exp_is_extreme(x) {
        return if x > 0.0 { 1.0 } else { 0.0 };
    }
    1.0 / (1.0 + e)
}

/// Where `silu` is least, the root of `1 + x + e^x`, in three words. The first is exact in f32.
const SILU_MINIMUM_HIGH: f64 = -1.2784645557403564;
const SILU_MINIMUM_MIDDLE: f64 = 1.297928265020314e-8;
const SILU_MINIMUM_LOW: f64 = 7.021703633367596e-25;
/// `e^x` there.
const SILU_MINIMUM_EXP: f64 = 0.2784645427610738;

/// The derivative of `silu` where `e^x` is extreme: 1 on the right, and `(1 + x) e^x` on the left.
#[op(helper)]
#[no_grad]
fn silu_slope_extreme<T: Float>(x: T) -> T {
    // A subnormal e^x has too few digits to be multiplied up, so it comes in two factors.
    let root = exp(-0.5 * x.abs());
    if x > 0.0 {
        1.0
    } else if root == 0.0 {
        -0.0
    } else {
        (1.0 + x) * root * root
    }
}

/// The derivative of `silu`, given `e = e^-x`.
///
/// With `p = sigmoid(x)` and `q = 1 - p`, it is `p (p + q (1 + x))`, or `p q (1 + x + e^x)`. At a
/// small distance `d` from its root `x0`, `1 + x + e^x` is `d + e^x0 (e^d - 1)`.
#[op(helper)]
#[no_grad]
#[short_body(short_gate_slope(x, x))]
fn silu_slope<T: Float>(x: T, e: T) -> T {
    if rare!(exp_is_extreme(x)) {
        return silu_slope_extreme(x);
    }
    let p = 1.0 / (1.0 + e);
    let q = e * p;
    let d = x - SILU_MINIMUM_HIGH - SILU_MINIMUM_MIDDLE - SILU_MINIMUM_LOW;
    let bracket = if d.abs() < EXP_CURVATURE_REACH {
        let growth = (d * d).mul_add(exp_curvature(d), d);
        q * growth.mul_add(SILU_MINIMUM_EXP, d)
    } else {
        q.mul_add(1.0 + x, p)
    };
    p * bracket
}

/// The sigmoid linear unit, `x * sigmoid(x)`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[doc(alias = "swish")]
#[example(2.0 => 1.7615941559557649)]
#[grad(x = silu_slope(x, exp_normal(-x)))]
#[short_body(short_gate(x, x))]
pub fn silu<T: Float>(x: T) -> T {
    let e = exp_normal(-x);
    if exp_is_extreme(x) {
        return if x > 0.0 { x } else { -0.0 };
    }
    x / (1.0 + e)
}

/// `e^-|x|`, or 0 where that is extreme. `softplus` is `ln_1p` of this above `relu`.
#[op(helper)]
#[no_grad]
pub(crate) fn decay<T: Float>(x: T) -> T {
    let e = exp_normal(-x.abs());
    if exp_is_extreme(x) { 0.0 } else { e }
}

/// The derivative of `softplus`, `sigmoid(x)`, given `e = decay(x)`.
#[op(helper)]
#[no_grad]
fn softplus_slope<T: Float>(x: T, e: T) -> T {
    (if x > 0.0 { 1.0 } else { e }) / (1.0 + e)
}

/// `ln(1 + e^x)`, a smooth `relu`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
///
/// It never overflows, so it needs no threshold.
#[op]
#[doc(alias = "log1pexp", alias = "softrelu")]
#[example(1.0 => 1.3132616875182228)]
#[grad(x = softplus_slope(x, decay(x)))]
pub fn softplus<T: Float>(x: T) -> T {
    let ramp = if x > 0.0 { x } else { 0.0 };
    ramp + ln_1p(decay(x))
}

/// The logarithm of `sigmoid(x)`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[doc(alias = "logsigmoid", alias = "log_expit")]
#[example(1.0 => -0.3132616875182228)]
pub fn log_sigmoid<T: Float>(x: T) -> T {
    -softplus(-x)
}

/// `decay(x - y)`.
#[op(helper)]
#[no_grad]
fn gap_decay<T: Float>(x: T, y: T) -> T {
    // The difference of equal infinities would be a NaN.
    decay(if x == y { 0.0 } else { x - y })
}

/// The derivative of `logaddexp` along `x`, `sigmoid(x - y)`, given `e = decay(x - y)`. The
/// exponential magnifies the rounding error of the difference, so that is carried in a second word.
#[op(helper)]
#[no_grad]
fn logaddexp_slope<T: Float>(x: T, y: T, e: T) -> T {
    let (d, d_low) = two_sum(x, -y);
    let share = softplus_slope(d, e);
    if x == y {
        0.5
    } else if exp_is_extreme(d) {
        share
    } else {
        (share * d_low).mul_add(1.0 - share, share)
    }
}

/// `ln(e^x + e^y)` without overflow, within 4 ULP of the largest in magnitude of `x`, `y` and
/// the result, or an absolute 1e-35 (1e-300 in f64).
#[op]
#[doc(alias = "log_add_exp", alias = "ln_add_exp")]
#[example(1.0, 2.0 => 2.313261687518223)]
#[grad(x = logaddexp_slope(x, y, gap_decay(x, y)), y = logaddexp_slope(y, x, gap_decay(x, y)))]
pub fn logaddexp<T: Float>(x: T, y: T) -> T {
    let larger = if x > y { x } else { y };
    larger + ln_1p(gap_decay(x, y))
}

/// From here on, `mish(x)` rounds to `x`, and its derivative to 1, in every type.
const MISH_LINEAR: f64 = 21.0;

/// Where `mish` is least, in three words. The first is exact in f32.
const MISH_MINIMUM_HIGH: f64 = -1.1924312114715576;
const MISH_MINIMUM_MIDDLE: f64 = -3.043937594950088e-9;
const MISH_MINIMUM_LOW: f64 = -1.347533203363815e-25;
/// `e^x` there.
const MISH_MINIMUM_EXP: f64 = 0.3034825352815289;
/// The coefficients of the quadratic `q` in `mish_slope`, whose leading one is 1.
const MISH_QUOTIENT_LINEAR: f64 = 4.303482535281529;
const MISH_QUOTIENT_CONSTANT: f64 = 2.536306932285039;

/// The derivative of `mish`, given `e = e^x`.
///
/// It is `e w / (e^2 + 2e + 2)^2`, where `w = e^3 + 4e^2 + (4x + 6) e + 4x + 4`.
/// About its root `x0`, `w` is `4 (x - x0) (1 + e) + (e - e^x0) q(e)`, whose terms share a sign.
#[op(helper)]
#[no_grad]
fn mish_slope<T: Float>(x: T, e: T) -> T {
    if x > MISH_LINEAR {
        return 1.0;
    }
    if exp_is_extreme(x) {
        return -0.0;
    }
    let d = x - MISH_MINIMUM_HIGH - MISH_MINIMUM_MIDDLE - MISH_MINIMUM_LOW;
    let q = e.mul_add(e + MISH_QUOTIENT_LINEAR, MISH_QUOTIENT_CONSTANT);
    let w = exp_rise(e, MISH_MINIMUM_EXP, d).mul_add(q, 4.0 * d.mul_add(e, d));
    let divisor = e.mul_add(e + 2.0, 2.0);
    e * w / (divisor * divisor)
}

/// Mish, `x * tanh(softplus(x))`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[example(1.0 => 0.8650983882673103)]
#[grad(x = mish_slope(x, exp_normal(x)))]
pub fn mish<T: Float>(x: T) -> T {
    let e = exp_normal(x);
    if x > MISH_LINEAR {
        return x;
    }
    if exp_is_extreme(x) {
        return -0.0;
    }
    // With n = (1 + e^x)^2 - 1, tanh(softplus(x)) = n / (n + 2).
    let n = e.mul_add(e, e + e);
    let (product, product_low) = two_product(x, n);
    let (d, d_low) = two_sum(n, 2.0);
    divide_pairs(product, product_low, d, d_low).copysign(x)
}
