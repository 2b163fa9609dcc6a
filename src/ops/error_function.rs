//! The error function and its complement. `tools/fit.py` prints the coefficients.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::numerics::exp_series::{add_ln_2_low, exp_secant, reduce_by_ln_2};
use crate::numerics::scaling::{power_of_two, times_power_of_two};
use crate::numerics::two_word::{divide_pairs, fast_two_sum, two_mul_add, two_product};
use crate::ops::exponential::exp_curvature;
use crate::prelude::*;

/// Below this, `erf` is a series and `erfc` follows from it; above, it is the other way round.
/// Here the two ways round off about equally.
pub(crate) const ERF_SPLIT: f64 = 0.75;

/// From here on, `e^(-x^2)` rounds to zero in every type.
const GAUSSIAN_VANISHES: f64 = 28.0;

/// The derivative of `erf`, `2/sqrt(pi) e^(-x^2)`. The exponential would magnify the rounding
/// error of the square by `x^2`, so that is carried in a second word.
#[op(helper)]
#[no_grad]
fn erf_slope<T: Float>(x: T) -> T {
    if x.abs() > GAUSSIAN_VANISHES {
        return 0.0;
    }
    let (square, square_low) = two_product(x, x);
    exp(-square) * square_low.mul_add(-FRAC_2_SQRT_PI, FRAC_2_SQRT_PI)
}

/// `erf(x) / x - 1` as a function of `x^2`, below the split.
const ERF_NEAR_F32: [f32; 6] = [
    0.12837917,
    -0.3761262,
    0.11283385,
    -0.026834885,
    0.005114719,
    -0.00067515415,
];
const ERF_NEAR_F64: [f64; 11] = [
    0.1283791670955126,
    -0.37612638903183887,
    0.11283791670959029,
    -0.026866170645545567,
    0.0052239776261013195,
    -0.0008548326803521369,
    0.00012055311773355647,
    -1.4924703308521423e-5,
    1.643778781053658e-6,
    -1.5995813237102588e-7,
    1.1660112656091059e-8,
];

#[op(helper)]
#[no_grad]
fn erf_series<T: Float>(x: T) -> T {
    match T {
        f32 => polynomial!(x * x, ERF_NEAR_F32),
        f64 => polynomial!(x * x, ERF_NEAR_F64),
    }
}

/// `ln(4 erfc(ERF_SPLIT + t))`, fitted to the absolute error of `erfc`. The 4 keeps it near zero,
/// and so finely rounded, where `erfc` is largest.
const ERF_FAR_F32: [f32; 8] = [
    0.1444271,
    -2.225874,
    -0.80784744,
    -0.052926,
    0.0127909705,
    -0.0024298632,
    0.00030855514,
    -1.8550141e-5,
];
const ERF_FAR_F64: [f64; 20] = [
    0.14442710044100357,
    -2.2258736679806854,
    -0.807851541919387,
    -0.05289998957777955,
    0.012705625229097949,
    -0.0022704470470089866,
    0.00012961847044969167,
    0.00010588827884820315,
    -5.428491196132814e-5,
    1.430282433283079e-5,
    -1.3726106120895385e-6,
    -7.638978793323836e-7,
    5.134292838038896e-7,
    -1.8440539347212514e-7,
    4.724950785354624e-8,
    -9.04156775927467e-9,
    1.2743781400787212e-9,
    -1.254407032168166e-10,
    7.703490264039357e-12,
    -2.218870164369772e-13,
];

/// This far past the split the fit ends, and `erf` rounds to 1.
const ERF_FLAT_F32: f32 = 3.25;
const ERF_FLAT_F64: f64 = 5.25;

#[op(helper)]
#[no_grad]
fn erf_exponent<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(if t > ERF_FLAT_F32 { ERF_FLAT_F32 } else { t }, ERF_FAR_F32),
        f64 => polynomial!(if t > ERF_FLAT_F64 { ERF_FLAT_F64 } else { t }, ERF_FAR_F64),
    }
}

/// The error function, within 1 ULP.
#[op]
#[example(1.0 => 0.8427007929497149)]
#[grad(x = erf_slope(x))]
pub fn erf<T: Float>(x: T) -> T {
    if x.abs() < ERF_SPLIT {
        return x.mul_add(erf_series(x), x);
    }
    // erfc = s e^r for a power of two s, so erf = (1 - s) - s (e^r - 1), which rounds once.
    let (k, r) = reduce_by_ln_2(erf_exponent(x.abs() - ERF_SPLIT));
    let s = power_of_two(k - 2.0);
    (s * r).mul_add(-exp_secant(r), 1.0 - s).copysign(x)
}

/// Above the split, `e^(x^2) erfc(x)` is within 7% of `1 / (ERFC_SLOPE * x + ERFC_OFFSET)`.
const ERFC_SLOPE: f64 = 1.625;
const ERFC_OFFSET: f64 = 0.8125;

/// The ratio of those two, less 1, as a function of `t = (x - 3) / (x + 3)`.
const ERFC_F32: [f32; 9] = [
    0.018069051,
    -0.11019194,
    -0.038644858,
    0.10532814,
    -0.09690084,
    0.055597197,
    -0.019360952,
    0.0016383948,
    0.0015870692,
];
const ERFC_F64: [f64; 21] = [
    0.018069047344155344,
    -0.11019214872622249,
    -0.03864436416217921,
    0.10533669144603605,
    -0.0969098515249207,
    0.05550027221506717,
    -0.019313543371205836,
    0.002055130889562716,
    0.001534560899135792,
    -0.0006336141535008866,
    -8.544201646764043e-5,
    0.0001016460401293709,
    4.018641668913302e-6,
    -1.6342702202270215e-5,
    -5.805293541463709e-7,
    2.8460720140365953e-6,
    2.5085308632514204e-7,
    -5.284174061424615e-7,
    -5.451647760836545e-8,
    8.79796967857656e-8,
    -8.976283783338288e-9,
];

#[op(helper)]
#[no_grad]
fn erfc_correction<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(t, ERFC_F32),
        f64 => polynomial!(t, ERFC_F64),
    }
}

/// `e^(x^2) erfc(x)`, from the split to where `erfc` vanishes.
#[op(helper)]
#[no_grad]
pub(crate) fn erfc_scaled<T: Float>(x: T) -> T {
    (1.0 + erfc_correction(1.0 - 6.0 / (x + 3.0))) / x.mul_add(ERFC_SLOPE, ERFC_OFFSET)
}

/// Here the fit ends, and `erfc` rounds to zero.
const ERFC_VANISHES_F32: f32 = 10.125;
const ERFC_VANISHES_F64: f64 = 27.25;

#[op(helper)]
fn erfc_vanishes<T: Float>(x: T) -> bool {
    match T {
        f32 => x > ERFC_VANISHES_F32,
        f64 => x > ERFC_VANISHES_F64,
    }
}

/// `erfc(x)` above the split: `2^k e^r (1 + w)` over a straight line, each in two words.
#[op(helper)]
#[no_grad]
fn erfc_far<T: Float>(x: T) -> T {
    if erfc_vanishes(x) {
        return 0.0;
    }
    let (square, square_low) = two_product(x, x);
    let (k, r) = reduce_by_ln_2(-square);
    let r_low = add_ln_2_low(-k, -square_low);

    // The factor e^r_low = 1 + r_low joins the correction.
    let w = erfc_correction(1.0 - 6.0 / (x + 3.0));
    let w = w + r_low.mul_add(w, r_low);

    // e^r (1 + w) = (1 + r) + (bend + w e^r), where bend = e^r - 1 - r.
    let bend = r * r * exp_curvature(r);
    let (line, line_low) = fast_two_sum(1.0, r);
    let (n, n_low) = fast_two_sum(line, w.mul_add(line + bend, bend + line_low));
    let (d, d_low) = two_mul_add(x, ERFC_SLOPE, ERFC_OFFSET);
    times_power_of_two(divide_pairs(n, n_low, d, d_low), k)
}

/// The complementary error function, `1 - erf(x)`, within 2 ULP even where it is tiny.
#[op]
#[example(3.0 => 2.209049699858544e-5)]
#[grad(x = -erf_slope(x))]
pub fn erfc<T: Float>(x: T) -> T {
    if x.abs() < ERF_SPLIT {
        let (line, line_low) = fast_two_sum(1.0, -x);
        return line + x.mul_add(-erf_series(x), line_low);
    }
    let tail = erfc_far(x.abs());
    if x < 0.0 { 2.0 - tail } else { tail }
}
