//! The special functions that `libm` lacks, at an f32, by methods that are plain and slow.

use std::f64::consts::PI;

/// By bisection on its ratio to `x`, which is between 0.8 and 4 for any f32 below 1.
pub fn erfinv(x: f64) -> f64 {
    let a = x.abs();
    if a >= 1.0 {
        return if a == 1.0 { x / 0.0 } else { f64::NAN };
    }
    let (mut low, mut high) = (0.8_f64, 4.0);
    for _ in 0..40 {
        let middle = low.midpoint(high);
        if libm::erf(middle * a) < a {
            low = middle;
        } else {
            high = middle;
        }
    }
    low * x
}

/// By reflection, the recurrence, and then the asymptotic series.
pub fn digamma(x: f64) -> f64 {
    if x < 0.0 {
        let r = x - x.round();
        let pole = if r == 0.0 {
            f64::NAN
        } else {
            PI / (PI * r).tan()
        };
        return digamma(1.0 - x) - pole;
    }
    let steps = (1..32).fold(1.0 / x, |sum, n| sum + 1.0 / (x + f64::from(n)));
    let y = x + 32.0;
    let z = 1.0 / (y * y);
    y.ln() - 0.5 / y - z * (1.0 / 12.0 - z * (1.0 / 120.0 - z * (1.0 / 252.0 - z / 240.0))) - steps
}

/// By the power series, with enough terms for any result that an f32 holds.
pub fn bessel_i(order: i32, x: f64) -> f64 {
    let nest = |inner: f64, n: i32| 1.0 + inner * x * x / f64::from(4 * n * (n + order));
    (1..100).rev().fold(1.0, nest) * (x / 2.0).powi(order)
}

pub fn sinc(x: f64) -> f64 {
    match x.fract() {
        _ if x == 0.0 => 1.0,
        0.0 => 0.0,
        _ => (PI * (x % 2.0)).sin() / (PI * x),
    }
}
