//! Logarithms: their special values, and the choice of a method for each type.

use std::f64::consts::{LOG2_E, LOG10_E};

use crate::numerics::log_series::{
    ln_1p_by_series, ln_by_series, ln_pair_by_series, log2_by_series, log10_by_series,
};
use crate::numerics::log_table::{
    ln_1p_by_table, ln_by_table, ln_pair_by_table, log2_by_table, log10_by_table,
};
use crate::numerics::scaling::made_normal;
use crate::prelude::*;

/// Whether `x` is anything but a positive normal number: one comparison of its bits.
#[op(helper)]
pub(crate) fn ln_is_special<T: Float>(x: T) -> bool {
    match T {
        f32 => x.to_bits().wrapping_sub(1 << 23) >= 254 << 23,
        f64 => x.to_bits().wrapping_sub(1 << 52) >= 2046 << 52,
    }
}

/// `made_normal`, at no cost to ordinary numbers.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_argument<T: Float>(x: T) -> (T, T) {
    if rare!(ln_is_special(x)) {
        made_normal(x)
    } else {
        (x, 0.0)
    }
}

/// The logarithm, in any base, of an `x` that isn't both positive and finite.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_limit<T: Float>(x: T) -> T {
    if x == 0.0 {
        T::NEG_INFINITY
    } else if x < 0.0 {
        T::NAN
    } else {
        x
    }
}

/// A logarithm of any `x`, given what it is if `x` is positive and finite.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_result<T: Float>(x: T, ordinary: T) -> T {
    if rare!(ln_is_special(x)) {
        if x > 0.0 && x < T::INFINITY {
            ordinary
        } else {
            ln_limit(x)
        }
    } else {
        ordinary
    }
}

/// `ln(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_shifted<T: Float>(x: T, shift: T) -> T {
    match T {
        f32 => ln_by_table(x, shift),
        f64 => ln_by_series(x, shift),
    }
}

/// The same in two words, for an exponential to magnify.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_pair<T: Float>(x: T, shift: T) -> (T, T) {
    match T {
        f32 => ln_pair_by_table(x, shift),
        f64 => ln_pair_by_series(x, shift),
    }
}

/// The natural logarithm, within 1 ULP.
#[op]
#[doc(alias = "log")]
#[example(3.0 => 1.0986122886681098)]
#[reference(f64::ln, ulp = 1)]
#[domain(x = 0.01..=100.0)]
#[grad(x = 1.0 / x)]
pub fn ln<T: Float>(x: T) -> T {
    let (normal, shift) = ln_argument(x);
    ln_result(x, ln_shifted(normal, shift))
}

/// `log2(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
fn log2_shifted<T: Float>(x: T, shift: T) -> T {
    match T {
        f32 => log2_by_table(x, shift),
        f64 => log2_by_series(x, shift),
    }
}

/// The logarithm in base 2, within 1 ULP, and exact at powers of two.
#[op]
#[example(3.0 => 1.584962500721156)]
#[reference(f64::log2, ulp = 1)]
#[domain(x = 0.01..=100.0)]
#[grad(x = LOG2_E / x)]
pub fn log2<T: Float>(x: T) -> T {
    let (normal, shift) = ln_argument(x);
    ln_result(x, log2_shifted(normal, shift))
}

/// `log10(x / 2^shift)`, for a positive, normal `x`.
#[op(helper)]
#[no_grad]
fn log10_shifted<T: Float>(x: T, shift: T) -> T {
    match T {
        f32 => log10_by_table(x, shift),
        f64 => log10_by_series(x, shift),
    }
}

/// The logarithm in base 10, within 1 ULP, and exact at powers of ten.
#[op]
#[example(3.0 => 0.47712125471966244)]
#[domain(x = 0.01..=100.0)]
#[grad(x = LOG10_E / x)]
pub fn log10<T: Float>(x: T) -> T {
    let (normal, shift) = ln_argument(x);
    ln_result(x, log10_shifted(normal, shift))
}

/// Below this, the `2^-k` of `ln_1p_of_pair` is normal. Above it, `1 + x` is `x` in every type.
pub(crate) const LN_1P_REACH: f64 = 1e37;

/// `ln(1 + x + x_low)` for `x` between -1 and `LN_1P_REACH`.
#[op(helper)]
#[no_grad]
pub(crate) fn ln_1p_of_pair<T: Float>(x: T, x_low: T) -> T {
    match T {
        f32 => ln_1p_by_table(x, x_low),
        f64 => ln_1p_by_series(x, x_low),
    }
}

/// `ln(1 + x)`, within 1 ULP even where it is tiny.
#[op]
#[doc(alias = "log1p")]
#[example(0.001 => 0.0009995003330835331)]
#[reference(f64::ln_1p, ulp = 1)]
#[domain(x = -0.99..=16.0)]
#[grad(x = 1.0 / (1.0 + x))]
pub fn ln_1p<T: Float>(x: T) -> T {
    if rare!(x <= -1.0 || x > LN_1P_REACH) {
        if rare!(x > 0.0 && x < T::INFINITY) {
            return ln_shifted(x, 0.0);
        }
        return ln_limit(1.0 + x);
    }
    ln_1p_of_pair(x, 0.0).copysign(x)
}
