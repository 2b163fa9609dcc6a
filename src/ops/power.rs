//! Powers and roots. `tools/fit_exponential.py` prints the coefficients.

use crate::numerics::exp_series::{exp_is_moderate, exp_is_near_range};
use crate::numerics::scaling::{
    made_normal, octaves_and_mantissa_of_any, power_of_two, square_scale, times_power_of_two,
};
use crate::numerics::two_word::{sqrt_pair, two_product, two_sum};
use crate::ops::exponential::{exp_of_pair_parts, scale_to_limits};
use crate::ops::logarithm::{ln_argument, ln_is_special, ln_limit, ln_pair};
use crate::prelude::*;

/// `y ln(a / 2^shift)` in two words, for a positive, normal `a`.
#[op(helper)]
#[no_grad]
fn power_exponent<T: Float>(a: T, shift: T, y: T) -> (T, T) {
    let (high, low) = ln_pair(a, shift);
    let (exponent, exponent_low) = two_product(y, high);
    (exponent, y.mul_add(low, exponent_low))
}

/// `a^y`, given an `exponent` of `e` for it that is a NaN, or so large that the power is zero or infinite.
#[op(helper)]
#[no_grad]
fn power_limit<T: Float>(a: T, y: T, exponent: T) -> T {
    if y == 0.0 || a == 1.0 {
        1.0
    } else if exponent > 0.0 {
        T::INFINITY
    } else if exponent < 0.0 {
        0.0
    } else {
        exponent
    }
}

/// `a^y` for `a >= 0`.
#[op(helper)]
#[no_grad]
fn power_magnitude<T: Float>(a: T, y: T) -> T {
    let (normal, shift) = ln_argument(a);
    let (exponent, low) = power_exponent(normal, shift, y);
    let (k, m) = exp_of_pair_parts(exponent, low);
    let special = ln_is_special(normal);
    if rare!(special || !exp_is_moderate(exponent)) {
        if rare!(!special && exp_is_near_range(exponent)) {
            return times_power_of_two(m, k);
        }
        return power_limit(a, y, if special { y * ln_limit(a) } else { exponent });
    }
    m * power_of_two(k)
}

/// `x^y`. A negative base needs a whole exponent, and keeps its sign if that is odd.
#[op(helper)]
#[no_grad]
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
#[no_grad]
fn power_times_ratio<T: Float>(a: T, y: T, n: T, d: T) -> T {
    let (normal, shift) = made_normal(a);
    let (n_k, n_m) = octaves_and_mantissa_of_any(n);
    let (d_k, d_m) = octaves_and_mantissa_of_any(d);
    let (exponent, low) = power_exponent(normal, shift, y);
    let (k, m) = exp_of_pair_parts(exponent, low);
    scale_to_limits(m * n_m / d_m, k + n_k - d_k)
}

/// The derivative of `powf` by its base, as `y x^y / x`: the `y - 1` of `y x^(y - 1)` would round.
#[op(helper)]
#[no_grad]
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
#[no_grad]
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

/// Less a third of a number's bits, these are the bits of its inverse cube root, to within 4%.
const CBRT_GUESS_F32: u32 = 0x54a2_2f3d;
const CBRT_GUESS_F64: u64 = 0x553e_f092_5d1d_a000;

/// `(1 - h)^(-2/3)`, to over half the digits of the type, for the `h = 1 - a y^3` of such a guess `y`.
const CBRT_F32: [f32; 4] = [0.99999136, 0.6667356, 0.56112605, 0.48638994];
const CBRT_F64: [f64; 8] = [
    0.9999999999380846,
    0.6666666690392933,
    0.5555557151622583,
    0.49382535520148885,
    0.452609476727947,
    0.42281304514835755,
    0.40773281574294795,
    0.36791412897191555,
];

/// `a^(-2/3)` to those digits. At zero it is finite.
#[op(helper)]
#[no_grad]
fn inverse_cbrt_squared<T: Float>(a: T) -> T {
    match T {
        f32 => {
            let y = f32::from_bits(CBRT_GUESS_F32 - (a.to_bits() >> 16) * 0x5555);
            y * y * polynomial!((y * y).mul_add(-a * y, 1.0), CBRT_F32)
        }
        f64 => {
            let y = f64::from_bits(CBRT_GUESS_F64 - (a.to_bits() >> 32) * 0x5555_5555);
            y * y * polynomial!((y * y).mul_add(-a * y, 1.0), CBRT_F64)
        }
    }
}

/// An estimate, then a step of Newton's method whose residual is nearly exact, if it doesn't underflow.
#[op(helper)]
#[no_grad]
fn cbrt_ordinary<T: Float>(x: T) -> T {
    let inverse_square = inverse_cbrt_squared(x.abs());
    let root = x * inverse_square;
    let (square, square_low) = two_product(root, root);
    let excess = square_low.mul_add(root, square.mul_add(root, -x));
    excess.mul_add(inverse_square * (-1.0 / 3.0), root)
}

/// 2^36. A number that is less than its square above the subnormals is scaled up by its cube.
const CBRT_SCALE: f64 = 68_719_476_736.0;

/// The cube root, within 1 ULP, and exact for a cube.
#[op]
#[example(-10.0 => -2.154434690031884)]
#[reference(f64::cbrt, ulp = 1)]
#[grad(x = 1.0 / (3.0 * out * out))]
pub fn cbrt<T: Float>(x: T) -> T {
    let is_tiny = x.abs() < T::Compute::MIN_POSITIVE * CBRT_SCALE * CBRT_SCALE && x != 0.0;
    let root = cbrt_ordinary(if rare!(is_tiny) {
        x * CBRT_SCALE * CBRT_SCALE * CBRT_SCALE
    } else {
        x
    });
    if rare!(is_tiny || x.is_infinite()) {
        return if is_tiny { root / CBRT_SCALE } else { x };
    }
    root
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
        if rare!(x > 0.0 && x < T::INFINITY) {
            let scale: T = if x < 1.0 { SCALE_UP } else { SCALE_DOWN };
            return (1.0 / (x * scale * scale)).sqrt() * scale;
        }
        return if x < 0.0 { T::NAN } else { inverse };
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
#[no_grad]
fn normalise<T: Float>(x: T, y: T) -> (T, T, T) {
    let (k, _) = octaves_and_mantissa_of_any(if x.abs() > y.abs() { x.abs() } else { y.abs() });
    (k, times_power_of_two(x, -k), times_power_of_two(y, -k))
}

/// `hypot` where the squares overflow or underflow.
#[op(helper)]
#[no_grad]
fn hypot_extreme<T: Float>(x: T, y: T) -> T {
    let (a, b) = (x.abs(), y.abs());
    if rare!(a < T::INFINITY && b < T::INFINITY) {
        let scale = square_scale(a + b);
        let (sum, sum_low) = sum_of_squares(a * scale, b * scale);
        // A subnormal result is rounded twice, which leaves less room for error in the root.
        let (root, root_low) = sqrt_pair(sum, sum_low);
        return (root + root_low) / scale;
    }
    if b == T::INFINITY || a == T::INFINITY {
        T::INFINITY
    } else {
        a + b
    }
}

/// What is left of a coordinate beside an infinite one: its sign if it is infinite too, or zero.
#[op(helper)]
#[no_grad]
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
#[no_grad]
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
    if rare!(ln_is_special(square * T::Compute::EPSILON) && (x != 0.0 || y != 0.0)) {
        return hypot_extreme(x, y);
    }
    // With the square rounded only once, the error is at most 1/2 + sqrt(2)/4 ULP.
    square.sqrt()
}
