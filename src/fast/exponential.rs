//! Exponentials with no branch. `tools/fit_fast.py` prints the constants.

use std::f64::consts::{LN_2, LOG2_E};

use crate::numerics::log_series::LOG2_E_LOW_F64;
use crate::numerics::scaling::{TO_INTEGER_F32, TO_INTEGER_F64};
use crate::numerics::short::short_tanh;
use crate::ops::exponential::exp2_slope;
use crate::ops::hyperbolic::TANH_FLAT;
use crate::prelude::*;

/// `x`, or the nearer limit. It keeps a NaN, and is shorter than `clip`, which also orders zeros.
#[op(helper)]
#[no_grad]
pub(super) fn limited<T: Float>(x: T, low: T, high: T) -> T {
    let x = if x < low { low } else { x };
    if x > high { high } else { x }
}

/// `2^(k - 1)` and `k`, for the whole `k` that is nearest to `x y`.
#[op(helper)]
#[no_grad]
fn nearest_octave<T: Float>(x: T, y: T) -> (T, T) {
    match T {
        f32 => {
            let biased = x.mul_add(y, TO_INTEGER_F32 + 126.0);
            let k = biased - (TO_INTEGER_F32 + 126.0);
            (f32::from_bits(biased.to_bits() << 23), k)
        }
        f64 => {
            let biased = x.mul_add(y, TO_INTEGER_F64 + 1022.0);
            let k = biased - (TO_INTEGER_F64 + 1022.0);
            (f64::from_bits(biased.to_bits() << 52), k)
        }
    }
}

/// The `k` at which that power of two is zero, and the one at which it is infinite.
#[op(helper)]
#[no_grad]
pub(super) fn last_octaves<T: Float>() -> (T, T) {
    match T {
        f32 => (-126.0, 129.0),
        f64 => (-1022.0, 1025.0),
    }
}

/// `(2^(f + 1) - 2) / f` for `|f| <= 1/2`.
const EXP2_F32: [f32; 5] = [1.386294, 0.48044485, 0.11101402, 0.019342994, 0.0026547804];
const EXP2_F64: [f64; 11] = [
    1.3862943611198906,
    0.4804530139182026,
    0.11100821732964453,
    0.01923625821518877,
    0.002666711629276216,
    0.0003080706091364216,
    3.0505467609549487e-5,
    2.643087082483903e-6,
    2.0356174356577404e-7,
    1.414752568800804e-8,
    8.899767559589822e-10,
];

/// `2^(f + 1)`.
#[op(helper)]
#[no_grad]
fn twice_exp2<T: Float>(f: T) -> T {
    match T {
        f32 => polynomial!(f, [2.0, polynomial!(f, EXP2_F32)]),
        f64 => polynomial!(f, [2.0, polynomial!(f, EXP2_F64)]),
    }
}

/// Two factors of `2^(x y)`, where `x y` is within the last octaves.
#[op(helper)]
#[no_grad]
pub(super) fn exp2_factors<T: Float>(x: T, y: T) -> (T, T) {
    let (scale, k) = nearest_octave(x, y);
    (scale, twice_exp2(x.mul_add(y, -k)))
}

/// What rounding takes from `LOG2_E`.
const LOG2_E_LOW_F32: f32 = 1.925963e-8;

#[op(helper)]
#[no_grad]
fn log2_e_low<T: Float>() -> T {
    match T {
        f32 => LOG2_E_LOW_F32,
        f64 => LOG2_E_LOW_F64,
    }
}

/// The exponential function, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[example(2.0 => 7.38905609893065)]
#[grad(x = out)]
pub fn exp<T: Float>(x: T) -> T {
    let (low, high): (T, T) = last_octaves();
    let x = limited(x, low * LN_2, high * LN_2);
    let (scale, k) = nearest_octave(x, LOG2_E);
    scale * twice_exp2(polynomial!(x, [x.mul_add(LOG2_E, -k), log2_e_low()]))
}

/// `2^x`, within 4 ULP or an absolute 1e-35 (1e-300 in f64).
#[op]
#[example(2.5 => 5.656854249492381)]
#[grad(x = exp2_slope(x, out))]
pub fn exp2<T: Float>(x: T) -> T {
    let (low, high): (T, T) = last_octaves();
    let (scale, mantissa) = exp2_factors(limited(x, low, high), 1.0);
    scale * mantissa
}

/// `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`.
const EXP_M1_F32: [f32; 5] = [0.49999997, 0.16666543, 0.0416675, 0.008366534, 0.0013864875];
const EXP_M1_F64: [f64; 10] = [
    0.5000000000000006,
    0.16666666666666594,
    0.04166666666657378,
    0.008333333333386197,
    0.0013888888932307834,
    0.0001984126972727432,
    2.4801504541113565e-5,
    2.7557399457413496e-6,
    2.7626287175003804e-7,
    2.5056510801896004e-8,
];

#[op(helper)]
#[no_grad]
fn curvature<T: Float>(r: T) -> T {
    match T {
        f32 => polynomial!(r, EXP_M1_F32),
        f64 => polynomial!(r, EXP_M1_F64),
    }
}

/// `(e^x - 1) / 2` for `|x|` up to 40. What `LN_2` lacks shows only where `e^x` is far from 1.
#[op(helper)]
#[no_grad]
pub(super) fn half_exp_m1<T: Float>(x: T) -> T {
    let (scale, k) = nearest_octave(x, LOG2_E);
    let r = k.mul_add(-LN_2, x);
    let growth = polynomial!(r * r, [r, curvature(r)]);
    polynomial!(growth, [scale - 0.5, scale])
}

/// The hyperbolic tangent, within 4 ULP.
#[op]
#[example(0.5 => 0.46211715726000974)]
#[grad(x = out.mul_add(-out, 1.0))]
#[short_body(short_tanh(x))]
pub fn tanh<T: Float>(x: T) -> T {
    let a = x.abs();
    let n = half_exp_m1(2.0 * if a > TANH_FLAT { TANH_FLAT } else { a });
    (n / (n + 1.0)).copysign(x)
}
