//! Modified Bessel functions of the first kind. `tools/fit_special.py` prints the coefficients.
//!
//! Near zero each is a series. Further out it is `e^x / sqrt(2 pi x + c)`, where `c` varies slowly.

use std::f64::consts::TAU;

use crate::numerics::exp_series::exp_underflows;
use crate::numerics::scaling::times_power_of_two;
use crate::ops::exponential::exp_of_pair_parts;
use crate::prelude::*;

/// Beyond this, a series would magnify the rounding error of `x^2` too much.
const BESSEL_SPLIT: f64 = 3.0;

/// `(i0(x) - 1) / x^2` as a function of `x^2`, below the split.
const I0_NEAR_F32: [f32; 6] = [
    0.25,
    0.015625007,
    0.00043401867,
    6.7856467e-6,
    6.7029404e-8,
    5.4327487e-10,
];
const I0_NEAR_F64: [f64; 10] = [
    0.24999999999999997,
    0.015625000000000156,
    0.0004340277777774683,
    6.781684028081749e-6,
    6.781684010691797e-8,
    4.709503387769503e-10,
    2.4027945727628104e-12,
    9.387781491991879e-15,
    2.881295472162543e-17,
    7.991172837599245e-20,
];

/// The `c` of `i0` as a function of `t = (x - 11) / (x + 5)`, from the split to where it overflows.
const I0_FAR_F32: [f32; 12] = [
    -1.630613,
    0.097968005,
    -0.06408437,
    0.045649305,
    -0.035153184,
    0.027254412,
    -0.035720043,
    0.045857742,
    0.012253267,
    -0.06624024,
    0.011577793,
    0.022288518,
];
const I0_FAR_F64: [f64; 35] = [
    -1.6306127266629202,
    0.09798160371274514,
    -0.06408612800002451,
    0.045163884090466205,
    -0.035483384781335864,
    0.03200315279363472,
    -0.031386414624258514,
    0.02646509083304693,
    -0.007051779218706691,
    -0.027039675712890468,
    0.04941756933251349,
    -0.024096335715181952,
    -0.03403538503069968,
    0.046442103393181534,
    0.015320556474982223,
    -0.05054814563135617,
    -0.009631257914230341,
    0.05041110346863459,
    0.013738263329291973,
    -0.047439964418830194,
    -0.022385248891872222,
    0.04000909996514188,
    0.02890207258487852,
    -0.028256225282542756,
    -0.028065663364278473,
    0.015557717075522014,
    0.020129165566580412,
    -0.006148508462574254,
    -0.010313274614966747,
    0.0015400377846927203,
    0.003547190982315221,
    -0.00018591988317271104,
    -0.0007262582024116471,
    1.557222202466429e-6,
    6.580097421106966e-5,
];

/// `(2 i1(x) / x - 1) / x^2` as a function of `x^2`, below the split.
const I1_NEAR_F32: [f32; 6] = [
    0.125,
    0.0052083344,
    0.00010850568,
    1.3568668e-6,
    1.1200595e-8,
    7.645062e-11,
];
const I1_NEAR_F64: [f64; 10] = [
    0.125,
    0.005208333333333338,
    0.00010850694444442915,
    1.3563368055739294e-6,
    1.1302806701408182e-8,
    6.727861567045916e-11,
    3.0034995773632997e-13,
    1.0430276633812384e-15,
    2.8843538637113098e-18,
    7.197331881969666e-21,
];

/// The `c` of `i1`, likewise.
const I1_FAR_F32: [f32; 12] = [
    5.127301,
    -0.67003036,
    0.4158865,
    -0.26669228,
    0.17839228,
    -0.12080682,
    0.102623045,
    -0.11137812,
    0.033144772,
    0.06815992,
    -0.021009015,
    -0.025967015,
];
const I1_FAR_F64: [f64; 35] = [
    5.127300559044651,
    -0.6700520231180379,
    0.4159354832392702,
    -0.26591404818122,
    0.17807971978230283,
    -0.12844781743649614,
    0.10119251582799324,
    -0.08023564336486062,
    0.046814465502499694,
    0.0065002812440313786,
    -0.052379915891710906,
    0.041322456358245364,
    0.02487004618680222,
    -0.056939336796653056,
    -0.002378941641443452,
    0.05593230810955235,
    -0.0022560100504907823,
    -0.05487555982486919,
    -0.004024277891460597,
    0.053480733645073185,
    0.015122199044027385,
    -0.04782559189340474,
    -0.024471810711337375,
    0.03633622603914019,
    0.02648677316228809,
    -0.02200972449015879,
    -0.020456378344437833,
    0.009974110193257201,
    0.011177153409079585,
    -0.0031180373669123344,
    -0.0041079428145491936,
    0.0005883148672937125,
    0.0009089583260538105,
    -4.91755744466514e-5,
    -9.108817786080741e-5,
];

#[op(helper)]
#[no_grad]
fn i0_series<T: Float>(z: T, t: T) -> (T, T) {
    match T {
        f32 => (polynomial!(z, I0_NEAR_F32), polynomial!(t, I0_FAR_F32)),
        f64 => (polynomial!(z, I0_NEAR_F64), polynomial!(t, I0_FAR_F64)),
    }
}

#[op(helper)]
#[no_grad]
fn i1_series<T: Float>(z: T, t: T) -> (T, T) {
    match T {
        f32 => (polynomial!(z, I1_NEAR_F32), polynomial!(t, I1_FAR_F32)),
        f64 => (polynomial!(z, I1_NEAR_F64), polynomial!(t, I1_FAR_F64)),
    }
}

/// The `t` of the fits beyond the split.
#[op(helper)]
#[no_grad]
fn far_variable<T: Float>(a: T) -> T {
    1.0 - 16.0 / (a + 5.0)
}

/// `sqrt(2 pi a + c)`.
#[op(helper)]
#[no_grad]
fn far_divisor<T: Float>(a: T, c: T) -> T {
    a.mul_add(TAU, c).sqrt()
}

/// `e^a / divisor`, which stays finite a little further than `e^a` does.
#[op(helper)]
#[no_grad]
fn exp_over<T: Float>(a: T, divisor: T) -> T {
    if exp_underflows(-a) {
        return T::INFINITY;
    }
    let (k, m) = exp_of_pair_parts(a, 0.0);
    times_power_of_two(m / divisor, k)
}

/// The modified Bessel function of the first kind and order 0, within 4 ULP.
#[op]
#[doc(alias = "bessel_i0", alias = "modified_bessel_i0")]
#[example(1.0 => 1.2660658777520084)]
#[example(-10.0 => 2815.7166284662544)]
#[grad(x = i1(x))]
pub fn i0<T: Float>(x: T) -> T {
    let (a, z) = (x.abs(), x * x);
    let (series, c) = i0_series(z, far_variable(a));
    if a < BESSEL_SPLIT {
        return z.mul_add(series, 1.0);
    }
    exp_over(a, far_divisor(a, c))
}

/// The derivative of `i1`, `i0(x) - i1(x) / x`, with `x` or `e^x` taken out of both terms.
#[op(helper)]
#[no_grad]
fn i1_slope<T: Float>(x: T) -> T {
    let (a, z) = (x.abs(), x * x);
    let (series_0, c_0) = i0_series(z, far_variable(a));
    let (series_1, c_1) = i1_series(z, far_variable(a));
    if a < BESSEL_SPLIT {
        return z.mul_add(series_1.mul_add(-0.5, series_0), 0.5);
    }
    let (divisor_0, divisor_1) = (far_divisor(a, c_0), a * far_divisor(a, c_1));
    exp_over(a, divisor_0 * divisor_1 / (divisor_1 - divisor_0))
}

/// The modified Bessel function of the first kind and order 1, within 4 ULP.
#[op]
#[doc(alias = "bessel_i1", alias = "modified_bessel_i1")]
#[example(1.0 => 0.565159103992485)]
#[example(-10.0 => -2670.988303701255)]
#[grad(x = i1_slope(x))]
pub fn i1<T: Float>(x: T) -> T {
    let (a, z) = (x.abs(), x * x);
    let (series, c) = i1_series(z, far_variable(a));
    if a < BESSEL_SPLIT {
        return (0.5 * x).mul_add(z * series, 0.5 * x);
    }
    exp_over(a, far_divisor(a, c)).copysign(x)
}
