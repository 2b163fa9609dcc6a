//! The Gaussian error linear units. `tools/fit_activation.py` prints the coefficients.
//!
//! Their left tails are exponentials, which magnify the rounding error of an exponent by its
//! size, so the exponents are carried in two words. Each is `x` more at `x` than at `-x`, so each
//! derivative on the right is 1 less that on the left.
//!
//! A value takes its exponential before any branch, so that a slope that makes the same call shares it.

use crate::numerics::exp_series::{add_ln_2_low, exp_is_extreme, exp_secant, reduce_by_ln_2};
use crate::numerics::scaling::power_of_two;
use crate::numerics::short::{short_gate, short_gate_slope, short_gelu, short_gelu_slope};
use crate::numerics::two_word::{divide_pairs, two_mul_add, two_product};
use crate::ops::logistic::exp_rise;
use crate::prelude::*;

/// The power of two `s` and the small `r` for which `e^(x + x_low) = s e^r`, if `x` is not extreme.
#[op(helper)]
#[no_grad]
fn reduce_exponent<T: Float>(x: T, x_low: T) -> (T, T) {
    let (k, r) = reduce_by_ln_2(x);
    (power_of_two(k), r + add_ln_2_low(-k, x_low))
}

/// The variable of the fits below, from -1/4 at `a = 0` to 1 at infinity.
#[op(helper)]
#[no_grad]
fn gelu_variable<T: Float>(a: T) -> T {
    (a - 1.0) / (a + 4.0)
}

/// With `Q(a)` the chance that a standard normal variable exceeds `a >= 0`, `e^(a^2/2) Q(a)` is
/// within 12% of `1 / (GELU_LINE_SLOPE * a + GELU_LINE_OFFSET)`.
const GELU_LINE_SLOPE: f64 = 2.25;
const GELU_LINE_OFFSET: f64 = 2.0;

/// The ratio of those two, less 1, up to where `e^(-a^2/2)` is extreme.
const GELU_F32: [f32; 10] = [
    0.11170773,
    0.023771536,
    -1.104066,
    1.908948,
    -1.6290957,
    0.61891246,
    0.09974424,
    -0.16596937,
    0.016843311,
    0.017236937,
];
const GELU_F64: [f64; 24] = [
    0.11170774042677432,
    0.02377102708606554,
    -1.104068463738084,
    1.9089969216527163,
    -1.6290591100490808,
    0.6176201717281958,
    0.10151969603220246,
    -0.15672861303064706,
    -0.011850132510012677,
    0.03938506422576448,
    0.007429133165182806,
    -0.009649138298406492,
    -0.004517103401959484,
    0.0015351636669514168,
    0.001929951997364751,
    0.0003870808616588091,
    -0.0006871515223993796,
    -0.0005408738949554442,
    0.0013225269378445087,
    -0.002493854696243025,
    0.002984865938612821,
    -0.0019228042402941975,
    0.0006329797318295398,
    -8.494715749006869e-5,
];

#[op(helper)]
#[no_grad]
fn gelu_correction<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(t, GELU_F32),
        f64 => polynomial!(t, GELU_F64),
    }
}

/// `a (1 + growth)` over the line. Every f32 has been tried, so f32 needs no margin from second words.
#[op(helper)]
#[no_grad]
fn over_gelu_line<T: Float>(a: T, growth: T) -> T {
    match T {
        f32 => polynomial!(growth, [a, a]) / polynomial!(a, [GELU_LINE_OFFSET, GELU_LINE_SLOPE]),
        f64 => {
            let (n, n_low) = two_mul_add(a, growth, a);
            let (d, d_low) = two_mul_add(a, GELU_LINE_SLOPE, GELU_LINE_OFFSET);
            divide_pairs(n, n_low, d, d_low)
        }
    }
}

/// Whether `e^(-a^2/2)` is extreme, and if not the `s`, `r` and `secant` for which it is
/// `s e^r = s (1 + r secant)`.
#[op(helper)]
#[no_grad]
fn gaussian_parts<T: Float>(a: T) -> (bool, T, T, T) {
    let (exponent, exponent_low) = two_product(-0.5 * a, a);
    let (scale, r) = reduce_exponent(exponent, exponent_low);
    (exp_is_extreme(exponent), scale, r, exp_secant(r))
}

/// How far left of zero `gelu` is least, `a0`, in three words. The first is exact in f32.
pub(crate) const GELU_MINIMUM_HIGH: f64 = 0.7517915368080139;
const GELU_MINIMUM_MIDDLE: f64 = -1.211444945855772e-8;
const GELU_MINIMUM_LOW: f64 = -2.869037074309186e-25;

/// The derivative of `gelu` at `-a` over `(a0 - a) e^(-a^2/2)`, which takes out its root and tail.
const GELU_SLOPE_F32: [f32; 8] = [
    0.55342185,
    -0.34478173,
    0.34508163,
    -0.22865644,
    0.0831096,
    0.00064168265,
    -0.014080257,
    0.004197467,
];
const GELU_SLOPE_F64: [f64; 21] = [
    0.5534218296402699,
    -0.3447819555999694,
    0.34508564935700387,
    -0.2286477893987436,
    0.08297614203384898,
    0.0007496196139176728,
    -0.012947966663037307,
    0.0011335907364481098,
    0.002552808205403976,
    -4.97763837879334e-5,
    -0.0005973800282008839,
    -0.00011266197533072166,
    0.00012469280107608356,
    7.101147873676724e-5,
    -1.3640490850399709e-5,
    -2.4437991619425576e-5,
    9.809863057447466e-6,
    -3.611507213357582e-5,
    4.925954631694806e-5,
    -2.4928471326380163e-5,
    4.519202680828653e-6,
];

#[op(helper)]
#[no_grad]
fn gelu_slope_ratio<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(t, GELU_SLOPE_F32),
        f64 => polynomial!(t, GELU_SLOPE_F64),
    }
}

/// The derivative of `gelu`, given the variable of the fits and `e^(-x^2/2)`.
#[op(helper)]
#[no_grad]
#[short_body(short_gelu_slope(x, GELU_MINIMUM_HIGH))]
fn gelu_slope<T: Float>(x: T, t: T, is_extreme: bool, gaussian: T) -> T {
    let left = if is_extreme {
        -0.0
    } else {
        let d = x.abs() - GELU_MINIMUM_HIGH - GELU_MINIMUM_MIDDLE - GELU_MINIMUM_LOW;
        -d * gelu_slope_ratio(t) * gaussian
    };
    if x > 0.0 { 1.0 - left } else { left }
}

/// The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`, within 4 ULP or an absolute
/// 1e-35 (1e-300 in f64), even in the left tail, where that formula cancels.
#[op]
#[doc(alias = "gelu_erf")]
#[example(1.0 => 0.8413447460685429)]
#[grad(x = {
    let (is_extreme, scale, r, secant) = gaussian_parts(x.abs());
    gelu_slope(x, gelu_variable(x.abs()), is_extreme, scale * secant.mul_add(r, 1.0))
})]
#[short_body(short_gelu(x))]
pub fn gelu<T: Float>(x: T) -> T {
    // It is below `relu` by `a Q(a)`, which is `s a e^r (1 + w)` over the line.
    let a = x.abs();
    let (is_extreme, scale, r, secant) = gaussian_parts(a);
    let w = gelu_correction(gelu_variable(a));
    // e^r (1 + w) - 1, which is small and so finely rounded.
    let growth = polynomial!(secant, [w, polynomial!(w, [r, r])]);
    let shortfall = scale * over_gelu_line(a, growth);
    let ramp = if x < 0.0 { -0.0 } else { x };
    ramp - if is_extreme { 0.0 } else { shortfall }
}

/// `gelu_tanh(x)` is `x * sigmoid(v)`, for `v = GELU_TANH_LINEAR * x + GELU_TANH_CUBIC * x^3`.
const GELU_TANH_LINEAR: f64 = 1.5957691216057308;
pub(crate) const GELU_TANH_CUBIC: f64 = 0.07135481627260025;
/// The same in two words. The first are exact in f32, and the linear one is a multiple of 2^-20,
/// so that it can be taken exactly from `v / x` wherever `v` is not extreme.
const GELU_TANH_LINEAR_HIGH: f64 = 1.595768928527832;
const GELU_TANH_LINEAR_LOW: f64 = 1.930778986805098e-7;
const GELU_TANH_CUBIC_HIGH: f64 = 0.07135481387376785;
const GELU_TANH_CUBIC_LOW: f64 = 2.3988323959931355e-9;

/// That `v` in one word, or with three times its cubic `coefficient`, `x v'(x)`.
#[op(helper)]
#[no_grad]
pub(crate) fn gelu_tanh_cubic<T: Float>(x: T, coefficient: T) -> T {
    x * polynomial!(x * x, [GELU_TANH_LINEAR, coefficient])
}

/// Whether that `v` is extreme, and if not `e^-v`, from `v` in two words.
#[op(helper)]
#[no_grad]
fn gelu_tanh_exponential<T: Float>(x: T) -> (bool, T) {
    let (square, square_low) = two_product(x, x);
    let (factor, lost) = two_mul_add(square, GELU_TANH_CUBIC_HIGH, GELU_TANH_LINEAR_HIGH);
    let rest = square.mul_add(GELU_TANH_CUBIC_LOW, GELU_TANH_LINEAR_LOW);
    let factor_low = square_low.mul_add(GELU_TANH_CUBIC, lost + rest);
    let (v, v_low) = two_product(x, factor);
    let (scale, r) = reduce_exponent(-v, -x.mul_add(factor_low, v_low));
    (exp_is_extreme(v), scale * exp_secant(r).mul_add(r, 1.0))
}

/// How far left of zero `gelu_tanh` is least, `a0`, and the same in three words.
const GELU_TANH_MINIMUM: f64 = 0.7524614220710163;
const GELU_TANH_MINIMUM_HIGH: f64 = 0.7524614334106445;
const GELU_TANH_MINIMUM_MIDDLE: f64 = -1.1339628272762046e-8;
const GELU_TANH_MINIMUM_LOW: f64 = 2.6178213808447144e-25;
/// `e^v` there.
const GELU_TANH_MINIMUM_EXP: f64 = 0.29195521191476714;

/// The derivative of `gelu_tanh`, given `e^-v(x)`.
///
/// With `e = e^-v(a)`, it is `e (1 + e - a v'(a)) / (1 + e)^2` at `-a`. The bracket is zero at
/// `a0`, so it is the change in `e` since there less that in `a v'(a)`, and those differ in sign.
#[op(helper)]
#[no_grad]
#[short_body(short_gate_slope(gelu_tanh_cubic(x, GELU_TANH_CUBIC), gelu_tanh_cubic(x, 3.0 * GELU_TANH_CUBIC)))]
fn gelu_tanh_slope<T: Float>(x: T, is_extreme: bool, exponential: T) -> T {
    let a = x.abs();
    let left = if is_extreme {
        -0.0
    } else {
        let e = if x < 0.0 {
            1.0 / exponential
        } else {
            exponential
        };
        let d = a - GELU_TANH_MINIMUM_HIGH - GELU_TANH_MINIMUM_MIDDLE - GELU_TANH_MINIMUM_LOW;
        // The cubic term's share of (v(a) - v(a0)) / d. In a v'(a) it counts three times.
        let cubic = (a + GELU_TANH_MINIMUM).mul_add(GELU_TANH_MINIMUM, a * a) * GELU_TANH_CUBIC;
        let rise = exp_rise(e, GELU_TANH_MINIMUM_EXP, -d * (cubic + GELU_TANH_LINEAR));
        let bracket = cubic.mul_add(3.0, GELU_TANH_LINEAR).mul_add(-d, rise);
        e * bracket / e.mul_add(2.0 + e, 1.0)
    };
    if x > 0.0 { 1.0 - left } else { left }
}

/// The usual approximation of `gelu`, `x * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))) / 2`,
/// within 4 ULP or an absolute 1e-35 (1e-300 in f64) of that formula's exact value.
#[op]
#[doc(
    alias = "gelu_new",
    alias = "gelu_approximate",
    alias = "gelu_pytorch_tanh"
)]
#[example(1.0 => 0.8411919906082767)]
#[grad(x = {
    let (is_extreme, e) = gelu_tanh_exponential(x);
    gelu_tanh_slope(x, is_extreme, e)
})]
#[short_body(short_gate(x, gelu_tanh_cubic(x, GELU_TANH_CUBIC)))]
pub fn gelu_tanh<T: Float>(x: T) -> T {
    let (is_extreme, e) = gelu_tanh_exponential(x);
    if is_extreme {
        return if x > 0.0 { x } else { -0.0 };
    }
    x / (1.0 + e)
}
