//! `erf` and `gelu`, each from one exponential of a polynomial. `tools/fit_fast.py` prints the coefficients.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::exponential::{exp, exp2_factors, half_exp_m1};
use crate::numerics::short::{short_gelu, short_gelu_slope};
use crate::ops::gelus::GELU_MINIMUM_HIGH;
use crate::prelude::*;

/// `ln(erfc a) / a + 1`, up to where `erf` rounds to 1.
const ERF_F32: [f32; 8] = [
    -0.12837921,
    -0.6366164,
    -0.10281498,
    0.019323274,
    -0.00020782159,
    -0.0012502786,
    0.00038049705,
    -4.0641018e-5,
];
const ERF_F64: [f64; 22] = [
    -0.12837916709551236,
    -0.636619772367654,
    -0.1027726032976517,
    0.01912844690901959,
    0.00020919586620374783,
    -0.0016962150611906765,
    0.0005901681366326807,
    -2.602536296135269e-5,
    -6.412213139256349e-5,
    2.9022987393201013e-5,
    -2.385037578374903e-6,
    -3.999675143865941e-6,
    2.790028999200646e-6,
    -1.0883397659226357e-6,
    2.9447706397248775e-7,
    -5.691192195081057e-8,
    7.489856610022633e-9,
    -5.475806783061995e-10,
    -5.181597436161604e-12,
    5.626045532578378e-12,
    -5.269047568771688e-13,
    1.7715722372033303e-14,
];

/// `ln(erfc a)`, which levels off there.
#[op(helper)]
#[no_grad]
fn ln_erfc<T: Float>(a: T) -> T {
    match T {
        f32 => {
            let a = if a > 4.0 { 4.0 } else { a };
            a.mul_add(polynomial!(a, ERF_F32), -a)
        }
        f64 => {
            let a = if a > 6.0 { 6.0 } else { a };
            a.mul_add(polynomial!(a, ERF_F64), -a)
        }
    }
}

/// The error function, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[example(1.0 => 0.8427007929497149)]
#[grad(x = FRAC_2_SQRT_PI * exp(-x * x))]
pub fn erf<T: Float>(x: T) -> T {
    (2.0 * half_exp_m1(ln_erfc(x.abs()))).copysign(x)
}

/// `(log2 Q(a) + 1) / a`, where `Q(a)` is the chance that a standard normal variable exceeds `a`.
const GELU_F32: [f32; 8] = [
    -1.1511061,
    -0.4591988,
    -0.0525282,
    0.007114353,
    -0.00017951336,
    -0.00016706181,
    3.504559e-5,
    -2.4484787e-6,
];
const GELU_F64: [f64; 24] = [
    -1.1511040990721557,
    -0.459224094263674,
    -0.052421193320959764,
    0.0068991288275649714,
    5.3352443483381996e-5,
    -0.00030589063896385157,
    7.525728746566174e-5,
    -2.34614911235512e-6,
    -4.091528265795839e-6,
    1.3148194914779913e-6,
    -8.402351397792935e-8,
    -8.295716109116389e-8,
    3.9594021064824484e-8,
    -9.725365232510215e-9,
    1.3155788042239175e-9,
    6.974492572877224e-12,
    -5.161549921161848e-11,
    1.419804910438694e-11,
    -2.3440177995611063e-12,
    2.676113249573156e-13,
    -2.1451796779537012e-14,
    1.1620327727331407e-15,
    -3.8376322943617246e-17,
    5.8503102588634595e-19,
];

/// Whether `a` is beyond those fits, where `a Q(a)` is below the type's epsilon.
#[op(helper)]
#[no_grad]
fn is_beyond_fit<T: Float>(a: T) -> bool {
    match T {
        f32 => a > 5.5,
        f64 => a > 8.5,
    }
}

/// `|x|`, or 0 beyond the fits, and two factors of twice its `Q`.
#[op(helper)]
#[no_grad]
fn normal_tail<T: Float>(x: T) -> (T, T, T) {
    let a = if is_beyond_fit(x.abs()) { 0.0 } else { x.abs() };
    let (scale, mantissa) = exp2_factors(a, tail_octaves(a));
    (a, scale, mantissa)
}

#[op(helper)]
#[no_grad]
fn tail_octaves<T: Float>(a: T) -> T {
    match T {
        f32 => polynomial!(a, GELU_F32),
        f64 => polynomial!(a, GELU_F64),
    }
}

/// The derivative of `gelu`, given `2 Q(|x|)`.
#[op(helper)]
#[no_grad]
#[short_body(short_gelu_slope(x, GELU_MINIMUM_HIGH))]
fn gelu_slope<T: Float>(x: T, tails: T) -> T {
    let a = x.abs();
    let bell = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * exp(-0.5 * a * a);
    let left = 0.5 * a.mul_add(-bell, tails);
    // Further out it is a few epsilons at most.
    let left = if is_beyond_fit(a) { -0.0 } else { left };
    if x > 0.0 { 1.0 - left } else { left }
}

/// The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`, within [the activations' bound](super).
#[op]
#[example(1.0 => 0.8413447460685429)]
#[grad(x = {
    let (_, scale, mantissa) = normal_tail(x);
    gelu_slope(x, scale * mantissa)
})]
#[short_body(short_gelu(x))]
pub fn gelu<T: Float>(x: T) -> T {
    let (a, scale, mantissa) = normal_tail(x);
    let ramp = if x < 0.0 { -0.0 } else { x };
    polynomial!(mantissa, [ramp, -0.5 * a * scale])
}
