//! The inverse of the error function. `tools/fit_special.py` prints the coefficients.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_4};

use crate::numerics::exp_series::exp_normal;
use crate::ops::error_function::{ERF_SPLIT, erfc_scaled};
use crate::ops::logarithm::ln_shifted;
use crate::prelude::*;

/// With `w = -ln(1 - x^2)`, `(erfinv(x) / x)^2` is `pi/4` and between 0.4 and 1 times `w`. This is
/// that factor, as a function of `t = (w - 6) / (w + 8)`, up to the float below 1.
const ERFINV_F32: [f32; 15] = [
    0.74038976,
    0.40353206,
    -0.22781743,
    -0.06566789,
    0.38982776,
    -0.14131452,
    -0.6012488,
    0.4038042,
    0.93414396,
    -0.58066684,
    -1.3451861,
    0.24806818,
    1.2623357,
    0.5249665,
    -0.024458174,
];
const ERFINV_F64: [f64; 36] = [
    0.7403897402793976,
    0.4035319649976342,
    -0.2278130439472876,
    -0.06565234845037633,
    0.38961746435228906,
    -0.14205178685155087,
    -0.5972337502173398,
    0.4190314027104895,
    0.9007296698810789,
    -0.7373716644104211,
    -1.2524953760931365,
    1.0662696862703123,
    1.4807972420039701,
    -1.5008868371247488,
    -1.361125843934758,
    2.37963646208919,
    0.9209964064479909,
    -4.002436008826659,
    -0.5118880342095881,
    6.101115450837759,
    0.22128976999728536,
    -7.930887224866722,
    0.6620155699214066,
    9.245248835942645,
    -2.7061577414644176,
    -10.466758329440358,
    4.810253083844757,
    11.202310338180006,
    -5.0097432008939,
    -9.871922980007716,
    3.1488110411689987,
    6.182782364526805,
    -1.1011018335395641,
    -2.3596921024319717,
    0.16146352644769316,
    0.40749039863577463,
];

#[op(helper)]
#[no_grad]
fn erfinv_series<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(t, ERFINV_F32),
        f64 => polynomial!(t, ERFINV_F64),
    }
}

/// The derivative of `erfinv`, `sqrt(pi)/2 e^(y^2)` for its result `y`.
///
/// The exponential would magnify the error of a large `y` by `2 y^2`. But `erfc(|y|) = 1 - |x|`,
/// and `e^(y^2) erfc(|y|)` magnifies nothing.
#[op(helper)]
#[no_grad]
fn erfinv_slope<T: Float>(x: T, y: T) -> T {
    let growth = if y.abs() < ERF_SPLIT {
        exp_normal(y * y)
    } else if y.is_infinite() {
        T::INFINITY
    } else {
        erfc_scaled(y.abs()) / (1.0 - x.abs())
    };
    growth * (1.0 / FRAC_2_SQRT_PI)
}

/// The inverse of `erf`, within 4 ULP. It is infinite at -1 and 1, and a NaN beyond them.
#[op]
#[doc(alias = "erf_inv")]
#[example(0.5 => 0.4769362762044699)]
#[domain(x = -0.999..=0.999)]
#[grad(x = erfinv_slope(x, out))]
pub fn erfinv<T: Float>(x: T) -> T {
    if x.abs() >= 1.0 {
        return if x.abs() == 1.0 {
            x * T::INFINITY
        } else {
            T::NAN
        };
    }
    let w = -ln_shifted(x.mul_add(-x, 1.0), 0.0);
    x * w
        .mul_add(erfinv_series(1.0 - 14.0 / (w + 8.0)), FRAC_PI_4)
        .sqrt()
}
