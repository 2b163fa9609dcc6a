//! Inverse trigonometric functions. `tools/fit_trigonometric.py` prints the coefficients.
//!
//! Each finds its angle as `k pi/2 + r + rest`: `r` is the leading term of a series in an
//! argument of at most 1/2, and `rest` is too small for its own rounding errors to count for much.

use crate::numerics::angle::add_quarter_turns;
use crate::numerics::scaling::{square_is_extreme, square_scale};
use crate::prelude::*;

/// `(asin t - t) / t^3` as a function of `t^2`, for `|t| <= 1/2`.
const ASIN_F32: [f32; 5] = [0.16666752, 0.0749531, 0.04546902, 0.024185503, 0.042157013];
const ASIN_F64: [f64; 12] = [
    0.16666666666665408,
    0.07500000000337101,
    0.04464285682827237,
    0.030381959138858064,
    0.022371758012108344,
    0.01735970526271415,
    0.013885231136388494,
    0.012169236907940808,
    0.006527876994824645,
    0.019528509782906656,
    -0.016224605347227746,
    0.03191249374517667,
];

#[op(helper)]
#[no_grad]
fn asin_series<T: Float>(z: T) -> T {
    match T {
        f32 => polynomial!(z, ASIN_F32),
        f64 => polynomial!(z, ASIN_F64),
    }
}

/// `(k, r, rest)` for `asin a`, where `a >= 0`.
///
/// Above 1/2, `asin a = pi/2 - 2 asin t` for `t = sqrt((1 - a) / 2)`, whose square is exact.
#[op(helper)]
#[no_grad]
fn asin_parts<T: Float>(a: T) -> (T, T, T) {
    let (k, z, r, r_low) = if a <= 0.5 {
        (0.0, a * a, a, 0.0)
    } else {
        let z = a.mul_add(-0.5, 0.5);
        let t = z.sqrt();
        // The tiny term matters only at `a = 1`, where it prevents 0 / 0.
        (
            1.0,
            z,
            -2.0 * t,
            t.mul_add(t, -z) / (t + T::Compute::MIN_POSITIVE),
        )
    };
    (k, r, (z * r).mul_add(asin_series(z), r_low))
}

/// The derivative of `asin`. `1 - x^2` is rounded only after it has cancelled.
#[op(helper)]
#[no_grad]
fn asin_slope<T: Float>(x: T) -> T {
    1.0 / x.mul_add(-x, 1.0).sqrt()
}

/// The inverse sine, in radians from -pi/2 to pi/2, within 1 ULP. It is NaN where `|x| > 1`.
#[op]
#[doc(alias = "arcsin")]
#[example(0.75 => 0.848062078981481)]
#[reference(f64::asin, ulp = 1)]
#[domain(x = -1.0..=1.0)]
#[grad(x = asin_slope(x))]
pub fn asin<T: Float>(x: T) -> T {
    let (k, r, rest) = asin_parts(x.abs());
    add_quarter_turns(k, r, rest).copysign(x)
}

/// The inverse cosine, in radians from 0 to pi, within 1 ULP. It is NaN where `|x| > 1`.
#[op]
#[doc(alias = "arccos")]
#[example(0.75 => 0.7227342478134157)]
#[reference(f64::acos, ulp = 1)]
#[domain(x = -1.0..=1.0)]
#[grad(x = -asin_slope(x))]
pub fn acos<T: Float>(x: T) -> T {
    // In pi/2 - asin x, the quarter turns cancel exactly.
    let (k, r, rest) = asin_parts(x.abs());
    let (k, r, rest) = if x < 0.0 {
        (1.0 + k, r, rest)
    } else {
        (1.0 - k, -r, -rest)
    };
    add_quarter_turns(k, r, rest)
}

/// `(atan t - t) / t^3` as a function of `t^2`, for `|t| <= 1/2`.
const ATAN_F32: [f32; 5] = [
    -0.33333233,
    0.19994186,
    -0.14174582,
    0.101581655,
    -0.051297754,
];
const ATAN_F64: [f64; 12] = [
    -0.3333333333333298,
    0.19999999999903123,
    -0.14285714276387465,
    0.11111110659709263,
    -0.09090896246537118,
    0.07692073939637642,
    -0.06663810880046679,
    0.05858300603470559,
    -0.05122012899645007,
    0.04186523243091104,
    -0.02743523859869072,
    0.010117040494442836,
];

#[op(helper)]
#[no_grad]
fn atan_series<T: Float>(z: T) -> T {
    match T {
        f32 => polynomial!(z, ATAN_F32),
        f64 => polynomial!(z, ATAN_F64),
    }
}

/// `(k, r, rest)` for `atan(a / b)`, where neither is negative and the larger is not extreme.
///
/// The point `(b, a)` is turned back by 0, pi/4 or pi/2, which leaves a slope `n / d` of at most
/// 1/2. The turn by pi/4 is used where `a` and `b` are within a factor of 2, so `a - b` is exact.
#[op(helper)]
#[no_grad]
fn atan_parts<T: Float>(a: T, b: T) -> (T, T, T) {
    let (k, n, d, d_low) = if a + a < b {
        (0.0, a, b, 0.0)
    } else if b + b < a {
        (1.0, -b, a, 0.0)
    } else {
        let (difference, sum) = (a - b, a + b);
        (0.5, difference, sum, (a + a - sum) - difference)
    };
    let inverse = 1.0 / d;
    let r = n * inverse;
    let r_low = r.mul_add(-d_low, r.mul_add(-d, n)) * inverse;
    // `r_low` enters through the derivative, which is about 1 - r^2.
    let z = r * r;
    (k, r, z.mul_add(r.mul_add(atan_series(z), -r_low), r_low))
}

/// 2^60. From here on, `atan` rounds to pi/2 in every type.
const ATAN_FLAT: f64 = 1_152_921_504_606_846_976.0;

/// The inverse tangent, in radians from -pi/2 to pi/2, within 1 ULP.
#[op]
#[doc(alias = "arctan")]
#[example(2.0 => 1.1071487177940904)]
#[reference(f64::atan, ulp = 1)]
#[grad(x = atan2_slope(x, 1.0))]
pub fn atan<T: Float>(x: T) -> T {
    let a = x.abs();
    let (k, r, rest) = atan_parts(if a > ATAN_FLAT { ATAN_FLAT } else { a }, 1.0);
    add_quarter_turns(k, r, rest).copysign(x)
}

/// `atan2_slope` where `x^2 + y^2` would overflow or underflow.
#[op(helper)]
#[no_grad]
fn atan2_slope_extreme<T: Float>(y: T, x: T) -> T {
    let size = x.abs() + y.abs();
    if size == 0.0 || x.is_infinite() || y.is_infinite() {
        let zero: T = 0.0;
        return zero.copysign(x);
    }
    let scale = square_scale(size);
    let (x, y) = (x * scale, y * scale);
    x / x.mul_add(x, y * y) * scale
}

/// The derivative of `atan2` along `y`, `x / (x^2 + y^2)`, or 0 at the origin.
#[op(helper)]
#[no_grad]
fn atan2_slope<T: Float>(y: T, x: T) -> T {
    if rare!(square_is_extreme(x.abs() + y.abs())) {
        return atan2_slope_extreme(y, x);
    }
    x / x.mul_add(x, y * y)
}

/// What a coordinate's magnitude counts for when some coordinate is infinite.
#[op(helper)]
#[no_grad]
fn beside_infinity<T: Float>(a: T) -> T {
    if a.is_finite() {
        0.0
    } else if a.is_nan() {
        a
    } else {
        1.0
    }
}

/// `atan2` scales coordinates up by 2^64 if their sum is below 2^60, and otherwise down by 2^4.
/// After that neither the divisor nor its reciprocal overflows or is subnormal, and underflow
/// takes nothing that matters from the division's remainder.
const ATAN2_LARGE: f64 = 1_152_921_504_606_846_976.0;
const ATAN2_SCALE_UP: f64 = 18_446_744_073_709_551_616.0;
const ATAN2_SCALE_DOWN: f64 = 0.0625;

/// The angle of the point `(x, y)`, in radians from -pi to pi, within 1 ULP.
///
/// It has the sign of `y`, even a zero's, and `x = -0` counts as negative. Its gradient at the
/// origin is 0.
#[op]
#[doc(alias = "arctan2")]
#[example(1.0, -2.0 => 2.677945044588987)]
#[reference(f64::atan2, ulp = 1)]
#[grad(y = atan2_slope(y, x), x = -atan2_slope(x, y))]
pub fn atan2<T: Float>(y: T, x: T) -> T {
    let (a, b) = (y.abs(), x.abs());
    let size = a + b;
    let (a, b) = if rare!(a.is_infinite() || b.is_infinite()) {
        (beside_infinity(a), beside_infinity(b))
    } else {
        let scale: T = if size < ATAN2_LARGE {
            ATAN2_SCALE_UP
        } else {
            ATAN2_SCALE_DOWN
        };
        (a * scale, if size == 0.0 { 1.0 } else { b * scale })
    };
    let (k, r, rest) = atan_parts(a, b);
    let (k, r, rest) = if x.is_sign_negative() {
        (2.0 - k, -r, -rest)
    } else {
        (k, r, rest)
    };
    add_quarter_turns(k, r, rest).copysign(y)
}
