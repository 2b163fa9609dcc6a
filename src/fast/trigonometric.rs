//! The sine and cosine, from one polynomial over a half turn. `tools/fit_fast.py` prints the coefficients.

use std::f64::consts::{FRAC_1_PI, PI};

use crate::numerics::angle::{
    HALF_PI_LOW_F32, HALF_PI_LOW_F64, HALF_PI_MIDDLE_F32, HALF_PI_MIDDLE_F64, angle_is_large,
};
use crate::numerics::scaling::{TO_INTEGER_F32, TO_INTEGER_F64};
use crate::numerics::short::SHORT_SINE_F32;
use crate::prelude::*;

/// `(sin r - r) / r^3` as a function of `r^2`, for `|r|` up to a little over pi/2.
/// The last is 2e-20 below the fit, so that no sine rounds to more than 1.
const SINE_F64: [f64; 8] = [
    -0.16666666666666666,
    0.008333333333333208,
    -0.00019841269841213362,
    2.755731921174231e-6,
    -2.505210692131767e-8,
    1.6058941883299336e-10,
    -7.643042813351192e-13,
    2.72165e-15,
];

/// `sin(a - k pi)`, where that angle is within about pi/2.
#[op(helper)]
#[no_grad]
fn sine_from_half_turns<T: Float>(a: T, k: T) -> T {
    match T {
        f32 => {
            let r = k.mul_add(-2.0 * HALF_PI_MIDDLE_F32, k.mul_add(-PI, a));
            let r = k.mul_add(-2.0 * HALF_PI_LOW_F32, r);
            (r * r * r).mul_add(polynomial!(r * r, SHORT_SINE_F32), r)
        }
        f64 => {
            let r = k.mul_add(-2.0 * HALF_PI_MIDDLE_F64, k.mul_add(-PI, a));
            let r = k.mul_add(-2.0 * HALF_PI_LOW_F64, r);
            (r * r * r).mul_add(polynomial!(r * r, SINE_F64), r)
        }
    }
}

/// Added to a number, this rounds it to a whole one, and leaves that in the low bits.
#[op(helper)]
#[no_grad]
fn to_integer<T: Float>() -> T {
    match T {
        f32 => TO_INTEGER_F32,
        f64 => TO_INTEGER_F64,
    }
}

/// `y`, negated if the whole number in `biased` is odd, and again if `sign` is negative.
#[op(helper)]
#[no_grad]
fn turned<T: Float>(y: T, biased: T, sign: T) -> T {
    match T {
        f32 => {
            f32::from_bits(y.to_bits() ^ (biased.to_bits() << 31) ^ (sign.to_bits() & (1 << 31)))
        }
        f64 => {
            f64::from_bits(y.to_bits() ^ (biased.to_bits() << 63) ^ (sign.to_bits() & (1 << 63)))
        }
    }
}

/// The sine of an angle in radians, within 4 ULP however large the angle.
#[op]
#[example(1.0 => 0.8414709848078965)]
#[grad(x = cos(x))]
pub fn sin<T: Float>(x: T) -> T {
    if rare!(angle_is_large(x)) {
        return sincos(x).0;
    }
    let biased = x.abs().mul_add(FRAC_1_PI, to_integer());
    turned(
        sine_from_half_turns(x.abs(), biased - to_integer::<T>()),
        biased,
        x,
    )
}

/// The cosine of an angle in radians, within 4 ULP however large the angle.
#[op]
#[example(1.0 => 0.5403023058681398)]
#[grad(x = -sin(x))]
pub fn cos<T: Float>(x: T) -> T {
    if rare!(angle_is_large(x)) {
        return sincos(x).1;
    }
    let biased = x.abs().mul_add(FRAC_1_PI, 0.5) + to_integer::<T>();
    let half_turns = biased - to_integer::<T>() - 0.5;
    let y = turned(sine_from_half_turns(x.abs(), half_turns), biased, 1.0);
    // In f64 the polynomial peaks just short of 1.
    if x == 0.0 { 1.0 } else { y }
}
