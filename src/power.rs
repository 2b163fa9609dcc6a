//! Powers and roots. `tools/fit_exponential.py` prints the coefficients.

use crate::exponential::{
    exp_is_extreme, exp_of_pair_extreme, exp_of_pair_parts, exp_underflows, scale_to_limits,
};
use crate::logarithm::{add_ln_2_multiple, ln_is_special, ln_parts, ln_parts_of_any};
use crate::pair::{fast_two_sum, quotient_pair, sqrt_pair, two_mul_add, two_product, two_sum};
use crate::prelude::*;
use crate::scaling::{power_of_two, times_power_of_two};

/// `(ln m - u - u^3/12) / u^5` as a function of `u^2`, for `u = 2 (m - 1) / (m + 1)`.
const LN_PRECISE_F32: [f32; 3] = [0.012500048, 0.0022302421, 0.00045740776];
const LN_PRECISE_F64: [f64; 8] = [
    0.012499999999999994,
    0.002232142857144046,
    0.0004340277776915512,
    8.877841231207363e-5,
    1.877997876767563e-5,
    4.069902822125879e-6,
    8.908020339190648e-7,
    2.285120108445403e-7,
];

const TWELFTH: f64 = 1.0 / 12.0;
/// What rounding takes from 1/12.
const TWELFTH_LOW_F32: f32 = -2.483527e-9;
const TWELFTH_LOW_F64: f64 = 4.625929269271485e-18;

/// The series at `z = u^2`, and the part of `1/12 + (z + z_low) series` that the low words make.
#[op(helper)]
fn ln_precise_series<T: Float>(z: T, z_low: T) -> (T, T) {
    match T {
        f32 => {
            let series = polynomial!(z, LN_PRECISE_F32);
            (series, z_low.mul_add(series, TWELFTH_LOW_F32))
        }
        f64 => {
            let series = polynomial!(z, LN_PRECISE_F64);
            (series, z_low.mul_add(series, TWELFTH_LOW_F64))
        }
    }
}

/// `ln m` in two words, for `m` from `sqrt(1/2)` to `sqrt(2)`.
///
/// An exponential multiplies the relative error of its argument by that argument, up to 745. So
/// all of `u + u^3 (1/12 + u^2 series)` is carried in two words, but for the series itself.
#[op(helper)]
fn ln_precise<T: Float>(m: T) -> (T, T) {
    let f = m - 1.0;
    let (sum, sum_low) = fast_two_sum(2.0, f);
    let (u, u_low) = quotient_pair(f + f, sum, sum_low);
    let (z, z_low) = two_product(u, u);
    let (cube, cube_low) = two_product(z, u);
    let cube_low = z_low.mul_add(u, cube_low);
    let (series, series_low) = ln_precise_series(z, z_low);
    let (factor, factor_low) = two_mul_add(z, series, TWELFTH);
    let (high, low) = two_mul_add(cube, factor, u);
    let low = cube.mul_add(factor_low + series_low, cube_low.mul_add(factor, low));

    // `u_low` enters through the derivative, 1 / (1 - z/4).
    let slope = z.mul_add(0.015625, 0.0625).mul_add(z, 0.25).mul_add(z, 1.0);
    (high, u_low.mul_add(slope, low))
}

/// `y ln(2^k m)` in two words.
#[op(helper)]
fn power_exponent<T: Float>(k: T, m: T, y: T) -> (T, T) {
    let (high, low) = ln_precise(m);
    let (high, low) = add_ln_2_multiple(k, high, low);
    let (exponent, exponent_low) = two_product(y, high);
    (exponent, y.mul_add(low, exponent_low))
}

/// `a^y` for `a >= 0`, where an argument or the result may be anything but a normal number.
#[op(helper)]
fn power_special<T: Float>(a: T, y: T) -> T {
    if y == 0.0 || a == 1.0 {
        1.0
    } else if a == 0.0 || !a.is_finite() {
        exp(y * ln(a))
    } else {
        let (k, m) = ln_parts_of_any(a);
        let (exponent, low) = power_exponent(k, m, y);
        exp_of_pair_extreme(exponent, low)
    }
}

/// `a^y` for `a >= 0`.
#[op(helper)]
fn power_magnitude<T: Float>(a: T, y: T) -> T {
    let (k, m) = ln_parts(a);
    let (exponent, low) = power_exponent(k, m, y);
    // Zeros are common, as bases and as results, so they stay off the rare branch.
    let special = ln_is_special(a);
    let vanishes = (a == 0.0 && y > 0.0) || (!special && exp_underflows(exponent));
    if rare!((special || exp_is_extreme(exponent) || !y.is_finite()) && !vanishes) {
        return power_special(a, y);
    }
    let (k, m) = exp_of_pair_parts(exponent, low);
    if vanishes { 0.0 } else { m * power_of_two(k) }
}

/// `x^y`. A negative base needs a whole exponent, and keeps its sign if that is odd.
#[op(helper)]
fn signed_power<T: Float>(x: T, y: T) -> T {
    let magnitude = power_magnitude(x.abs(), y);
    let half = 0.5 * y;
    if y.trunc() != y {
        if x < 0.0 && x.is_finite() {
            T::NAN
        } else {
            magnitude
        }
    } else if half.trunc() != half {
        magnitude.copysign(x)
    } else {
        magnitude
    }
}

/// `a^y n / d` for finite `y` and positive, finite `a`, `n` and `d`. Only the result can overflow
/// or underflow, because the powers of two are kept apart until the end.
#[op(helper)]
fn power_times_ratio<T: Float>(a: T, y: T, n: T, d: T) -> T {
    let (a_k, a_m) = ln_parts_of_any(a);
    let (n_k, n_m) = ln_parts_of_any(n);
    let (d_k, d_m) = ln_parts_of_any(d);
    let (exponent, low) = power_exponent(a_k, a_m, y);
    let (k, m) = exp_of_pair_parts(exponent, low);
    scale_to_limits(m * n_m / d_m, k + n_k - d_k)
}

/// The derivative of `powf` by its base, as `y x^y / x`: the `y - 1` of `y x^(y - 1)` would round.
#[op(helper)]
fn powf_base_slope<T: Float>(x: T, y: T, out: T) -> T {
    let ratio = out / x;
    let slope = y * ratio;
    let flat = y == 0.0 || (x == 0.0 && y > 1.0);
    if rare!((ln_is_special(out.abs()) || ln_is_special(ratio.abs())) && !flat) {
        if x != 0.0 && x.is_finite() && y.is_finite() && !out.is_nan() {
            return power_times_ratio(x.abs(), y, y.abs(), x.abs()).copysign(slope);
        }
        let power = signed_power(x, y - 1.0);
        return if power == 0.0 { 0.0 } else { y * power };
    }
    if flat { 0.0 } else { slope }
}

/// The derivative of `powf` by its exponent, `x^y ln x`. It is 0 where `x` is 0 and `y >= 0`.
#[op(helper)]
fn powf_exponent_slope<T: Float>(x: T, y: T, out: T) -> T {
    let flat = x == 0.0 && y >= 0.0;
    let logarithm = ln(if flat { 1.0 } else { x });
    if rare!(ln_is_special(out) && x > 0.0) {
        if x.is_finite() && y.is_finite() {
            return power_times_ratio(x, y, logarithm.abs(), 1.0).copysign(logarithm);
        }
        return if out == 0.0 { 0.0 } else { out * logarithm };
    }
    out * logarithm
}

/// `x` to the power `y`, within 1 ULP, with the special values of C's `pow`.
#[op]
#[doc(alias = "power", alias = "float_power")]
#[example(3.0, 2.5 => 15.588457268119896)]
#[example(-2.0, 3.0 => -8.0)]
#[reference(f64::powf, ulp = 1)]
#[domain(x = 0.01..=16.0, y = -4.0..=4.0)]
#[grad(x = powf_base_slope(x, y, out), y = powf_exponent_slope(x, y, out))]
pub fn powf<T: Float>(x: T, y: T) -> T {
    signed_power(x, y)
}

/// `1 / cbrt(m)` to 17 bits, for `m` from `sqrt(1/2)` to `sqrt(2)`.
const CBRT_F32: [f32; 6] = [
    1.9991695,
    -2.4859147,
    2.7922025,
    -1.8981264,
    0.700737,
    -0.108064026,
];
const CBRT_F64: [f64; 6] = [
    1.9991694598713137,
    -2.4859146055001493,
    2.79220208407484,
    -1.8981257205343514,
    0.7007365233720316,
    -0.1080638945202249,
];

/// The cube roots of 2 and 1/2.
const CBRT_2: f64 = 1.2599210498948732;
const CBRT_HALF: f64 = 0.7937005259840998;
const THIRD: f64 = 1.0 / 3.0;

/// `1 / cbrt(m)` to over half the digits of the type. In f64 that takes a step of Newton's method.
#[op(helper)]
fn inverse_cbrt_estimate<T: Float>(m: T) -> T {
    match T {
        f32 => polynomial!(m, CBRT_F32),
        f64 => {
            let r = polynomial!(m, CBRT_F64);
            (r * r).mul_add(-m * r, 1.0).mul_add(r * THIRD, r)
        }
    }
}

/// `cbrt(2^k m)`: an estimate, then a step of Newton's method whose residual is nearly exact.
#[op(helper)]
fn cbrt_of_parts<T: Float>(k: T, m: T) -> T {
    let third = (k * THIRD).round_ties_even();
    let spare = third.mul_add(-3.0, k);
    let factor: T = if spare > 0.0 {
        CBRT_HALF
    } else if spare < 0.0 {
        CBRT_2
    } else {
        1.0
    };
    let cube = m * power_of_two(spare);
    let inverse = inverse_cbrt_estimate(m) * factor;
    let inverse_square = inverse * inverse;
    let root = cube * inverse_square;
    let (square, square_low) = two_product(root, root);
    let excess = square_low.mul_add(root, square.mul_add(root, -cube));
    excess.mul_add(-inverse_square * THIRD, root) * power_of_two(third)
}

/// The cube root, within 1 ULP, and exact for a cube.
#[op]
#[example(-10.0 => -2.154434690031884)]
#[reference(f64::cbrt, ulp = 1)]
#[grad(x = 1.0 / (3.0 * out * out))]
pub fn cbrt<T: Float>(x: T) -> T {
    let a = x.abs();
    if rare!(ln_is_special(a) && a != 0.0) {
        let (k, m) = ln_parts_of_any(a);
        return if a.is_finite() {
            cbrt_of_parts(k, m).copysign(x)
        } else {
            x
        };
    }
    let (k, m) = ln_parts(a);
    if a == 0.0 {
        x
    } else {
        cbrt_of_parts(k, m).copysign(x)
    }
}

/// 2^28 and 2^-28. One of their squares makes any finite number and its reciprocal normal.
const SCALE_UP: f64 = 268_435_456.0;
const SCALE_DOWN: f64 = 1.0 / 268_435_456.0;

/// The reciprocal of the square root, within 1 ULP. At -0 it is negative infinity.
#[op]
#[example(3.0 => 0.5773502691896257)]
#[domain(x = 0.01..=100.0)]
#[grad(x = -0.5 * out / x)]
pub fn rsqrt<T: Float>(x: T) -> T {
    // Taken last, the root shrinks the division's error: the total is at most 1/2 + sqrt(2)/4 ULP.
    let inverse = 1.0 / x;
    if rare!(ln_is_special(inverse)) {
        if x <= 0.0 {
            return if x == 0.0 { inverse } else { T::NAN };
        }
        let scale: T = if x < 1.0 { SCALE_UP } else { SCALE_DOWN };
        return (1.0 / (x * scale * scale)).sqrt() * scale;
    }
    inverse.sqrt()
}

/// `x^2 + y^2` in two words.
#[op(helper)]
fn sum_of_squares<T: Float>(x: T, y: T) -> (T, T) {
    let (first, first_low) = two_product(x, x);
    let (second, second_low) = two_product(y, y);
    let (sum, sum_low) = two_sum(first, second);
    (sum, sum_low + (first_low + second_low))
}

/// The whole `k` that brings the larger of `x` and `y` near 1, and both of them times `2^-k`.
#[op(helper)]
fn normalise<T: Float>(x: T, y: T) -> (T, T, T) {
    let (k, _) = ln_parts_of_any(if x.abs() > y.abs() { x.abs() } else { y.abs() });
    (k, times_power_of_two(x, -k), times_power_of_two(y, -k))
}

/// `hypot` where the squares overflow or underflow.
#[op(helper)]
fn hypot_extreme<T: Float>(x: T, y: T) -> T {
    if x.is_infinite() || y.is_infinite() {
        return T::INFINITY;
    }
    let (k, x, y) = normalise(x, y);
    let (sum, sum_low) = sum_of_squares(x, y);
    // A subnormal result is rounded twice, which leaves less room for error in the root.
    let (root, root_low) = sqrt_pair(sum, sum_low);
    times_power_of_two(root + root_low, k)
}

/// What is left of a coordinate beside an infinite one: its sign if it is infinite too, or zero.
#[op(helper)]
fn seen_from_infinity<T: Float>(x: T) -> T {
    let one: T = 1.0;
    if x.is_infinite() {
        one.copysign(x)
    } else {
        x / T::INFINITY
    }
}

/// The derivative of `hypot` by `x`, which is `x / out`, and 0 at the origin.
#[op(helper)]
fn hypot_slope<T: Float>(x: T, y: T, out: T) -> T {
    if rare!(ln_is_special(out) && out != 0.0) {
        let (_, near_x, near_y) = normalise(x, y);
        let infinite = x.is_infinite() || y.is_infinite();
        let x = if infinite {
            seen_from_infinity(x)
        } else {
            near_x
        };
        let y = if infinite {
            seen_from_infinity(y)
        } else {
            near_y
        };
        return x / x.mul_add(x, y * y).sqrt();
    }
    if out == 0.0 { 0.0 } else { x / out }
}

/// `sqrt(x^2 + y^2)`, within 1 ULP even where the squares would overflow or underflow.
#[op]
#[example(2.0, 3.0 => 3.605551275463989)]
#[reference(f64::hypot, ulp = 1)]
#[grad(x = hypot_slope(x, y, out), y = hypot_slope(y, x, out))]
pub fn hypot<T: Float>(x: T, y: T) -> T {
    let (sum, sum_low) = sum_of_squares(x, y);
    // The low word must be normal too. The origin is common, so it stays off the rare branch.
    let square = sum + sum_low;
    if rare!(ln_is_special(square * T::EPSILON) && (x != 0.0 || y != 0.0)) {
        return hypot_extreme(x, y);
    }
    // With the square rounded only once, the error is at most 1/2 + sqrt(2)/4 ULP.
    square.sqrt()
}
