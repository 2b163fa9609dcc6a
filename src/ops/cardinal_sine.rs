//! The normalised sinc function. `tools/fit_special.py` prints the coefficients.

use crate::prelude::*;

/// `(sinc(r) - 1) / r^2` as a function of `r^2`, for `|r| <= 1/2`.
const SINC_F32: [f32; 5] = [-1.644934, 0.81174207, -0.19074652, 0.026111428, -0.00222797];
const SINC_F64: [f64; 9] = [
    -1.6449340668482264,
    0.8117424252833498,
    -0.19075182412191993,
    0.026147847814211107,
    -0.002346080995332009,
    0.0001484285193214062,
    -6.974784147601068e-6,
    2.507647107394463e-7,
    -5.106493454324917e-9,
];

/// `sinc(r)` for `|r| <= 1/2`.
#[op(helper)]
pub(crate) fn sinc_reduced<T: Float>(r: T) -> T {
    match T {
        f32 => polynomial!(r * r, SINC_F32).mul_add(r * r, 1.0),
        f64 => polynomial!(r * r, SINC_F64).mul_add(r * r, 1.0),
    }
}

/// `sin(pi x) / (pi x)`, within 4 ULP. It is 1 at zero, 0 at the other integers, and a NaN at the infinities.
#[op]
#[example(0.0 => 1.0)]
#[example(1.5 => -0.2122065907891938)]
pub fn sinc<T: Float>(x: T) -> T {
    // Whole half turns come out exactly before pi goes in, and each one changes the sign.
    let k = x.round_ties_even();
    let r = x - k;
    let is_even = 0.5 * k == (0.5 * k).floor();
    let ratio = if k == 0.0 { 1.0 } else { r / x };
    // Adding zero makes every zero positive.
    (if is_even { ratio } else { -ratio }).mul_add(sinc_reduced(r), 0.0)
}
