//! `powi`: a float to an integer power, within 8 ULP.
//!
//! Squaring doubles a relative error, so only the smallest powers can be plain products. Larger ones
//! carry a second word, and the largest go through a logarithm. `power` in the macro's
//! `lower/method.rs` makes that choice for a literal exponent.

use crate::numerics::scaling::{made_normal, octaves_and_mantissa};
use crate::numerics::two_word::{two_product, two_sum};
use crate::ops::exponential::{exp_of_pair_parts, scale_to_limits};
use crate::ops::logarithm::{ln_is_special, ln_pair};
use crate::prelude::*;

/// Exponents with more bits than this go through a logarithm.
const SQUARED_BITS: u32 = 5;

/// An integer's low bits, without which a float holds it exactly, or else every power but of 1 is out of range.
const LOW_BITS: u32 = 11;

/// `n - less`, in two words.
#[op(helper)]
#[no_grad]
fn exponent_pair<T: Float, N: Int>(n: N, less: T) -> (T, T) {
    let high = if N::BITS > 16 {
        n >> LOW_BITS << LOW_BITS
    } else {
        n
    };
    two_sum(high as T, (n - high) as T - less)
}

/// `factor |x|^(n - less)` for a positive, normal `factor`. Only the result can overflow or underflow,
/// because the powers of two are kept apart until the end.
#[op(helper)]
#[no_grad]
fn scaled_power<T: Float, N: Int>(factor: T, x: T, n: N, less: T) -> T {
    let (y, y_low) = exponent_pair(n, less);
    let (normal, shift) = made_normal(x.abs());
    let (logarithm, logarithm_low) = ln_pair(normal, shift);
    let (exponent, low) = two_product(y, logarithm);
    let low = y_low.mul_add(logarithm, y.mul_add(logarithm_low, low));
    let (k, m) = exp_of_pair_parts(exponent, low);
    let (factor_k, factor_m) = octaves_and_mantissa(factor);
    if y == 0.0 {
        factor
    } else if x.is_nan() {
        x
    } else if x == 0.0 || x.is_infinite() {
        if (x == 0.0) == (y > 0.0) {
            0.0
        } else {
            T::INFINITY
        }
    } else {
        scale_to_limits(m * factor_m, k + factor_k)
    }
}

/// `n x^(n - 1)`, for any `n` but 0.
#[op(helper)]
#[no_grad]
fn slope_by_logarithm<T: Float, N: Int>(x: T, n: N) -> T {
    let magnitude = scaled_power((n as T).abs(), x, n, 1.0);
    let slope = if n & 1 == 0 {
        magnitude.copysign(x)
    } else {
        magnitude
    };
    if n < 0 { -slope } else { slope }
}

/// `powi` for any exponent but 0, at about the cost of `powf`.
#[op(helper)]
#[example(2.0, -128 => 2.938735877055719e-39)]
#[grad(x = slope_by_logarithm(x, n))]
pub fn powi_by_logarithm<T: Float, N: Int>(x: T, n: N) -> T {
    let magnitude = scaled_power(1.0, x, n, 0.0);
    if n & 1 == 1 {
        magnitude.copysign(x)
    } else {
        magnitude
    }
}

/// `(a + a_low) (b + b_low)`, as the plain product and what it lacks.
#[op(helper)]
#[no_grad]
fn multiply_pairs<T: Float>(a: T, a_low: T, b: T, b_low: T) -> (T, T) {
    let (product, low) = two_product(a, b);
    (product, a.mul_add(b_low, a_low.mul_add(b, low)))
}

/// The derivative of `powi`, as `n out / x` where the power and that quotient have all their digits.
#[op(helper)]
#[no_grad]
fn powi_slope<T: Float, N: Int>(x: T, n: N, out: T) -> T {
    let ratio = out / x;
    let is_flat = n == 0 || (x == 0.0 && n > 1);
    if rare!((ln_is_special(out.abs()) || ln_is_special(ratio.abs())) && !is_flat) {
        return slope_by_logarithm(x, n);
    }
    if is_flat { 0.0 } else { n as T * ratio }
}

/// A float to an integer power.
#[op(helper)]
#[example(2.0, -3 => 0.125000)]
#[example(2.0, 100 => 1267650600228229401496703205376.0)]
#[grad(x = powi_slope(x, n, out))]
pub fn powi<T: Float, N: Int>(x: T, n: N) -> T {
    // The reciprocal comes first, so that each step is between the base and the result.
    let inverse = 1.0 / x;
    let (mut square, mut square_low) = if n < 0 {
        (inverse, inverse.mul_add(-x, 1.0) * inverse)
    } else {
        (x, 0.0)
    };
    let (bits, mut product, mut low): (N, T, T) = (n.abs(), 1.0, 0.0);
    for bit in 0..SQUARED_BITS {
        if (bits >> bit) & 1 == 1 {
            (product, low) = multiply_pairs(product, low, square, square_low);
        }
        (square, square_low) = multiply_pairs(square, square_low, square, square_low);
    }
    // These round at most 7 times. If `n` is a constant, their second words are never worked out.
    let is_plain = n >= -4 && n <= 8;
    // The first word can overflow a little before the power does.
    let overflows = !is_plain && product.is_infinite() && x != 0.0;
    if rare!(bits >> SQUARED_BITS != 0 || overflows) {
        return powi_by_logarithm(x, n);
    }
    if is_plain || !low.is_finite() {
        product
    } else {
        (product + low).copysign(product)
    }
}
