//! Log-odds, and the terms of entropies and losses.

use crate::ops::logarithm::{LN_1P_REACH, ln_1p_of_pair, ln_limit};
use crate::ops::logistic::decay;
use crate::prelude::*;

/// The log-odds `ln(x / (1 - x))`, which is the inverse of `sigmoid`, within 2 ULP.
///
/// It is infinite at 0 and 1, and a NaN beyond them.
#[op]
#[example(0.75 => 1.0986122886681098)]
#[domain(x = 0.001..=0.999)]
#[grad(x = if x < 0.0 || x > 1.0 { T::NAN } else { 1.0 / (x.abs() * (1.0 - x)) })]
pub fn logit<T: Float>(x: T) -> T {
    // The smaller probability is exact, and so is the odds' excess over 1 but for the division.
    let p = if x > 0.5 { 1.0 - x } else { x };
    if rare!(p < 1.0 / LN_1P_REACH) {
        let logarithm = if rare!(p > 0.0) { ln(p) } else { ln_limit(p) };
        return logarithm.copysign(x - 0.5);
    }
    ln_1p_of_pair(p.mul_add(-2.0, 1.0) / p, 0.0).copysign(x - 0.5)
}

/// `ln(y)`, or 0 where that isn't finite because `y` isn't positive, and `x` is zero.
#[op(helper)]
#[no_grad]
fn ln_unless_unweighted<T: Float>(x: T, y: T) -> T {
    ln(if x == 0.0 && y <= 0.0 { 1.0 } else { y })
}

/// `x ln(y)`, within 2 ULP. It is 0 where `x` is 0, unless `y` is a NaN.
///
/// There its derivative by `y` is 0, and so is that by `x` if `y` isn't positive.
#[op]
#[example(2.0, 3.0 => 2.1972245773362196)]
#[example(0.0, 0.0 => 0.0)]
#[domain(y = 0.01..=100.0)]
#[grad(x = ln_unless_unweighted(x, y), y = if x == 0.0 && !y.is_nan() { 0.0 } else { x / y })]
pub fn xlogy<T: Float>(x: T, y: T) -> T {
    let logarithm = ln_unless_unweighted(x, y);
    if x == 0.0 && !y.is_nan() {
        0.0
    } else {
        x * logarithm
    }
}

/// The derivative of `bce_with_logits` by its logit, `sigmoid(x) - label`, given `e = decay(x)`.
/// It takes the sigmoid's distance from the nearer of 0 and 1, which a label there doesn't cancel.
#[op(helper)]
#[no_grad]
fn bce_slope<T: Float>(x: T, label: T, e: T) -> T {
    let tail = e / (1.0 + e);
    if x > 0.0 {
        (1.0 - label) - tail
    } else {
        tail - label
    }
}

/// The binary cross-entropy of `sigmoid(x)` against the probability `label`, with no reduction.
///
/// For a label from 0 to 1 it is within 4 ULP or an absolute 1e-35 (1e-300 in f64). For any other,
/// a result below 1 in magnitude has the ULP of 1. At an infinite `x` it gives its limit.
#[op]
#[doc(
    alias = "binary_cross_entropy_with_logits",
    alias = "sigmoid_cross_entropy_with_logits"
)]
#[example(2.0, 1.0 => 0.1269280110429725)]
#[example(-100.0, 0.25 => 25.0)]
#[grad(x = bce_slope(x, label, decay(x)), label = -x)]
pub fn bce_with_logits<T: Float>(x: T, label: T) -> T {
    // The loss is a hinge, `|x|` times the weight on the wrong side, and a bump around zero.
    let (ramp, wrong) = if x > 0.0 {
        (x, 1.0 - label)
    } else {
        (0.0, label)
    };
    let hinge = if wrong == 0.0 {
        0.0
    } else if x.is_infinite() {
        x.abs() * wrong
    } else {
        x.mul_add(-label, ramp)
    };
    hinge + ln_1p(decay(x))
}
