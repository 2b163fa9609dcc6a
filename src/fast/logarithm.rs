//! Logarithms with no table and no second word. `tools/fit_fast.py` prints the coefficients.

use std::f64::consts::{LN_2, LOG2_E};

use crate::numerics::log_series::LN_F64;
use crate::numerics::scaling::octaves_and_mantissa;
use crate::ops::logarithm::{ln_argument, ln_result};
use crate::prelude::*;

/// `(ln(1 + f) - f) / f^2` for `1 + f` from `sqrt(1/2)` to `sqrt(2)`.
const LN_F32: [f32; 8] = [
    -0.4999999,
    0.3333395,
    -0.2500179,
    0.19962066,
    -0.16569819,
    0.14917365,
    -0.14311606,
    0.087412246,
];

#[op(helper)]
#[no_grad]
fn ln_of_mantissa<T: Float>(m: T) -> T {
    match T {
        f32 => {
            let f = m - 1.0;
            polynomial!(f * f, [f, polynomial!(f, LN_F32)])
        }
        f64 => {
            // It is `2 atanh(s)`, and `2s = f - s f` leaves the error of `s` little to do.
            let (f, s) = (m - 1.0, (m - 1.0) / (m + 1.0));
            polynomial!(s, [f, polynomial!(s * s, [-f, polynomial!(s * s, LN_F64)])])
        }
    }
}

/// The whole `k` and the small `y` for which a positive, finite `x` is `2^k e^y`.
#[op(helper)]
#[no_grad]
fn octaves_and_rest<T: Float>(x: T) -> (T, T) {
    let (normal, shift) = ln_argument(x);
    let (k, m) = octaves_and_mantissa(normal);
    (k - shift, ln_of_mantissa(m))
}

/// The natural logarithm, within 4 ULP.
#[op]
#[example(3.0 => 1.0986122886681098)]
#[domain(x = 0.01..=100.0)]
#[grad(x = 1.0 / x)]
pub fn ln<T: Float>(x: T) -> T {
    let (k, y) = octaves_and_rest(x);
    ln_result(x, polynomial!(k, [y, LN_2]))
}

/// The logarithm in base 2, within 4 ULP, and exact at powers of two.
#[op]
#[example(3.0 => 1.584962500721156)]
#[domain(x = 0.01..=100.0)]
#[grad(x = LOG2_E / x)]
pub fn log2<T: Float>(x: T) -> T {
    let (k, y) = octaves_and_rest(x);
    ln_result(x, polynomial!(y, [k, LOG2_E]))
}
