//! Two-word arithmetic: a number is held as a rounded value and what the rounding lost.

use crate::prelude::*;

/// `a + b` and its rounding error.
#[op(helper)]
pub(crate) fn two_sum<T: Float>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let b_kept = sum - a;
    (sum, (a - (sum - b_kept)) + (b - b_kept))
}

/// `a + b` and its rounding error, where `a` is a multiple of the ULP of `b`: the larger, say.
#[op(helper)]
#[no_grad]
pub(crate) fn fast_two_sum<T: Float>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a * b` and its rounding error.
#[op(helper)]
pub(crate) fn two_product<T: Float>(a: T, b: T) -> (T, T) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// `a * b + c` and its rounding error, where the result differs from `c` by an exact float.
#[op(helper)]
#[no_grad]
pub(crate) fn two_mul_add<T: Float>(a: T, b: T, c: T) -> (T, T) {
    let sum = a.mul_add(b, c);
    (sum, a.mul_add(b, c - sum))
}

/// `(n + n_low) / (d + d_low)` to about half an ULP: an estimate, corrected by its remainder.
#[op(helper)]
#[no_grad]
pub(crate) fn divide_pairs<T: Float>(n: T, n_low: T, d: T, d_low: T) -> T {
    let inverse = 1.0 / d;
    let estimate = n * inverse;
    let excess = estimate.mul_add(d, -n) + estimate.mul_add(d_low, -n_low);
    excess.mul_add(-inverse, estimate)
}

/// `n / (d + d_low)` in two words: an estimate, good to about 2 ULP, and its correction.
#[op(helper)]
#[no_grad]
pub(crate) fn quotient_pair<T: Float>(n: T, d: T, d_low: T) -> (T, T) {
    let inverse = 1.0 / d;
    let estimate = n * inverse;
    let excess = estimate.mul_add(d_low, estimate.mul_add(d, -n));
    (estimate, -excess * inverse)
}

/// The square root of a positive `x + x_low` in two words: that of `x`, and its correction.
#[op(helper)]
#[no_grad]
pub(crate) fn sqrt_pair<T: Float>(x: T, x_low: T) -> (T, T) {
    let root = x.sqrt();
    (root, (root.mul_add(-root, x) + x_low) / (root + root))
}
