//! `e^x` as a power of two times a polynomial. `tools/fit.py` prints the coefficients.

use std::f64::consts::{LN_2, LOG2_E};

use crate::numerics::scaling::power_of_two;
use crate::prelude::*;

/// What rounding takes from ln 2.
const LN_2_LOW_F32: f32 = -1.9046542e-9;
const LN_2_LOW_F64: f64 = 2.3190468138462996e-17;

/// `sum` plus the part of `k ln 2` that `k * LN_2` lacks.
#[op(helper)]
#[no_grad]
pub(crate) fn add_ln_2_low<T: Float>(k: T, sum: T) -> T {
    match T {
        f32 => polynomial!(k, [sum, LN_2_LOW_F32]),
        f64 => polynomial!(k, [sum, LN_2_LOW_F64]),
    }
}

/// The whole `k` and the `r`, at most about `ln(2) / 2`, for which `x = k * LN_2 + r` exactly.
#[op(helper)]
#[no_grad]
pub(crate) fn reduce_by_ln_2<T: Float>(x: T) -> (T, T) {
    let k = (x * LOG2_E).round_ties_even();
    (k, k.mul_add(-LN_2, x))
}

/// `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`, fitted to the relative error of `e^r`.
const EXP_F32: [f32; 5] = [0.49999994, 0.16666521, 0.04166826, 0.00836867, 0.0013821361];
const EXP_F64: [f64; 10] = [
    0.5000000000000011,
    0.16666666666666421,
    0.04166666666652697,
    0.008333333333488475,
    0.0013888888944341238,
    0.0001984126951988515,
    2.4801492451147438e-5,
    2.7557574282671704e-6,
    2.763045615090374e-7,
    2.500393356268982e-8,
];

/// `(e^r - 1) / r` for `|r| <= ln(2) / 2`.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_secant<T: Float>(r: T) -> T {
    match T {
        f32 => polynomial!(r, [1.0, polynomial!(r, EXP_F32)]),
        f64 => polynomial!(r, [1.0, polynomial!(r, EXP_F64)]),
    }
}

/// The whole `k` and the `m`, from about 0.7 to 1.4, for which `e^x = 2^k m`.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_parts<T: Float>(x: T) -> (T, T) {
    let (k, r) = reduce_by_ln_2(x);
    let r = add_ln_2_low(-k, r);
    (k, polynomial!(r, [1.0, exp_secant(r)]))
}

/// Up to this magnitude, `e^x` and its `2^k` are normal numbers.
const EXP_NORMAL_F32: f32 = 87.0;
const EXP_NORMAL_F64: f64 = 708.0;

/// Whether `x` is beyond the reach of `exp_normal`. A NaN is not.
#[op(helper)]
pub(crate) fn exp_is_extreme<T: Float>(x: T) -> bool {
    match T {
        f32 => x.abs() > EXP_NORMAL_F32,
        f64 => x.abs() > EXP_NORMAL_F64,
    }
}

/// Whether `x` is within that reach, and so not a NaN.
#[op(helper)]
pub(crate) fn exp_is_moderate<T: Float>(x: T) -> bool {
    match T {
        f32 => x.abs() <= EXP_NORMAL_F32,
        f64 => x.abs() <= EXP_NORMAL_F64,
    }
}

/// `e^x` where `x` is not extreme.
#[op(helper)]
#[no_grad]
pub(crate) fn exp_normal<T: Float>(x: T) -> T {
    let (k, m) = exp_parts(x);
    m * power_of_two(k)
}

/// Below this, `e^x` rounds to zero, and `e^-x` to infinity.
const EXP_UNDERFLOW_F32: f32 = -104.0;
const EXP_UNDERFLOW_F64: f64 = -746.0;

/// Whether `e^x` rounds to zero, with a little to spare.
#[op(helper)]
pub(crate) fn exp_underflows<T: Float>(x: T) -> bool {
    match T {
        f32 => x < EXP_UNDERFLOW_F32,
        f64 => x < EXP_UNDERFLOW_F64,
    }
}

/// Whether `x` is no further from zero than that, and so not a NaN.
#[op(helper)]
pub(crate) fn exp_is_near_range<T: Float>(x: T) -> bool {
    match T {
        f32 => x.abs() <= -EXP_UNDERFLOW_F32,
        f64 => x.abs() <= -EXP_UNDERFLOW_F64,
    }
}

/// Above this, even half of `e^x` is infinite.
const EXP_OVERFLOW_F32: f32 = 90.0;
const EXP_OVERFLOW_F64: f64 = 711.0;

#[op(helper)]
pub(crate) fn exp_overflows<T: Float>(x: T) -> bool {
    match T {
        f32 => x > EXP_OVERFLOW_F32,
        f64 => x > EXP_OVERFLOW_F64,
    }
}
