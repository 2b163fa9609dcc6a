//! The logarithm of the gamma function, and its derivatives. `tools/fit_special.py` prints the constants.

use crate::numerics::two_word::{quotient_pair, two_sum};
use crate::ops::cardinal_sine::sinc_reduced;
use crate::ops::logarithm::{ln_is_special, ln_pair};
use crate::prelude::*;

/// `lgamma(2 + t) / t - 1/2` for `|t| <= 1/2`.
const LGAMMA_NEAR_F32: [f32; 9] = [
    -0.077215664,
    0.32246703,
    -0.0673523,
    0.020581411,
    -0.007386048,
    0.0028801225,
    -0.0011860136,
    0.0005679548,
    -0.00025413153,
];
const LGAMMA_NEAR_F64: [f64; 19] = [
    -0.07721566490153287,
    0.32246703342411326,
    -0.06735230105319703,
    0.020580808427777358,
    -0.007385551028740812,
    0.002890510331171215,
    -0.0011927539098060312,
    0.0005096695124129127,
    -0.0002231547869930278,
    9.945770980165828e-5,
    -4.492599695648118e-5,
    2.05053360858368e-5,
    -9.440561869258608e-6,
    4.385740188982131e-6,
    -2.03746365055549e-6,
    9.177921034226775e-7,
    -4.4486712269724753e-7,
    2.807892499505383e-7,
    -1.2220069117759482e-7,
];

/// `x` times what Stirling's formula lacks, as a function of `1 / x^2`, above the split.
const LGAMMA_FAR_F32: [f32; 4] = [0.08333332, -0.0027767643, 0.00077080494, -0.00038765676];
const LGAMMA_FAR_F64: [f64; 13] = [
    0.08333333333333318,
    -0.0027777777776507766,
    0.0007936507633922383,
    -0.0005952347183952276,
    0.0008415354963531501,
    -0.0019087544624115324,
    0.006164548787753883,
    -0.024536949010989354,
    0.10067669186762865,
    -0.3590409392930083,
    0.9607228961353631,
    -1.6411097634899636,
    1.314558270027632,
];

#[op(helper)]
#[no_grad]
fn lgamma_series<T: Float>(t: T, z: T) -> (T, T) {
    match T {
        f32 => (
            polynomial!(t, LGAMMA_NEAR_F32),
            polynomial!(z, LGAMMA_FAR_F32),
        ),
        f64 => (
            polynomial!(t, LGAMMA_NEAR_F64),
            polynomial!(z, LGAMMA_FAR_F64),
        ),
    }
}

/// From here on, little cancels in Stirling's formula.
const STIRLING_SPLIT: f64 = 2.5;
/// `ln(2 pi) / 2 - 1/2`.
const STIRLING_OFFSET: f64 = 0.4189385332046727;

/// `(a, b, c)` for which `lgamma(x) = a b + c`, for a normal `x` from -1/2 on. The product is left
/// to the caller, which may have a term that cancels it.
///
/// Below the split, `gamma(x + 1) = x gamma(x)` takes up to two steps to `2 + t`. At both zeros, `t` is 0.
#[op(helper)]
#[no_grad]
fn lgamma_terms<T: Float>(x: T) -> (T, T, T) {
    let t = x - x.round_ties_even();
    let steps = if x <= 0.5 {
        x.mul_add(x, x).abs()
    } else if x < 1.5 {
        x
    } else {
        1.0
    };
    let (logarithm, low) = ln_pair(if x < STIRLING_SPLIT { steps } else { x }, 0.0);
    let inverse = 1.0 / x;
    let (near, far) = lgamma_series(t, inverse * inverse);
    if x < STIRLING_SPLIT {
        return (t, near, t.mul_add(0.5, -logarithm) - low);
    }
    let rest = inverse.mul_add(far, STIRLING_OFFSET);
    (x - 0.5, logarithm - 1.0, (x - 0.5).mul_add(low, rest))
}

/// `ln |gamma(x)|`, within 4 ULP. For a negative `x`, a result below 1 in magnitude has the ULP of 1.
///
/// It is infinite at zero, the negative integers and both infinities.
#[op]
#[doc(alias = "gammaln", alias = "ln_gamma")]
#[example(0.5 => 0.5723649429247001)]
#[example(-3.5 => -1.309006684993042)]
#[grad(x = digamma(x))]
pub fn lgamma<T: Float>(x: T) -> T {
    let reflects = x < -0.5;
    let (a, b, c) = lgamma_terms(if reflects { -x } else { x });
    if rare!(reflects || ln_is_special(x.abs())) {
        let r = x - x.round_ties_even();
        if rare!(r != 0.0 && x.is_finite()) {
            // This near the pole at zero, only the logarithm counts.
            if rare!(!reflects) {
                return -ln(x.abs());
            }
            // gamma(x) gamma(-x) = -pi / (x sin(pi x))
            let (logarithm, low) = ln_pair((x * r * sinc_reduced(r)).abs(), 0.0);
            return -(a.mul_add(b, logarithm) + (c + low));
        }
        return if x.is_nan() { x } else { T::INFINITY };
    }
    a.mul_add(b, c)
}

/// The positive zero of `digamma`, what rounding takes from it, and its reciprocal.
const DIGAMMA_ROOT: f64 = 1.4616321449683622;
const DIGAMMA_ROOT_LOW_F32: f32 = 1.243815e-8;
const DIGAMMA_ROOT_LOW_F64: f64 = 9.549995429965697e-17;
const DIGAMMA_ROOT_INVERSE: f64 = 0.6841666717870696;

/// `x` less that root, rounded once.
#[op(helper)]
#[no_grad]
fn past_digamma_root<T: Float>(x: T) -> T {
    match T {
        f32 => {
            let (d, d_low) = two_sum(x, -DIGAMMA_ROOT);
            d + (d_low - DIGAMMA_ROOT_LOW_F32)
        }
        f64 => {
            let (d, d_low) = two_sum(x, -DIGAMMA_ROOT);
            d + (d_low - DIGAMMA_ROOT_LOW_F64)
        }
    }
}

/// With `d = x - x0` for the root `x0`, `digamma(x)` is within 0.06 of `ln(1 + d/2) + d / (x x0)`, whose
/// terms share a sign. This is what that lacks, over `w`, as a function of `w = d / (x + 1)`.
const DIGAMMA_F32: [f32; 8] = [
    -0.0010136658,
    0.0140403835,
    -0.0047598756,
    0.00078753626,
    -9.7071235e-5,
    2.8940407e-5,
    -6.632164e-6,
    8.9798766e-7,
];
const DIGAMMA_F64: [f64; 21] = [
    -0.0010136738678671535,
    0.014040436830693592,
    -0.004759680686892179,
    0.0007871005142211266,
    -9.779796045933874e-5,
    2.9828078895264504e-5,
    -5.706502150636203e-6,
    3.6065874037234286e-7,
    -4.0708438410467314e-7,
    2.3483702490448684e-8,
    7.332410955787437e-9,
    1.383079850919129e-8,
    4.102906767231825e-9,
    1.0001078735481757e-9,
    -2.0949181021163477e-10,
    -4.219837184894864e-10,
    -3.1344606306091084e-10,
    -7.993334016739958e-11,
    3.4818840537303876e-11,
    2.7214449241509922e-11,
    4.973844788469605e-12,
];

#[op(helper)]
#[no_grad]
fn digamma_remainder<T: Float>(w: T) -> T {
    match T {
        f32 => w * polynomial!(w, DIGAMMA_F32),
        f64 => w * polynomial!(w, DIGAMMA_F64),
    }
}

/// `(1/r - pi cot(pi r)) / r` as a function of `r^2`, for `|r| <= 1/2`.
const COT_PI_F32: [f32; 7] = [
    3.2898686, 2.164587, 2.037033, 1.9667946, 2.3735363, 0.26625958, 5.764095,
];
const COT_PI_F64: [f64; 15] = [
    3.2898681336964533,
    2.164646467421995,
    2.034686124024711,
    2.008154707355605,
    2.001989405572438,
    2.0004840704267095,
    2.0002944962959996,
    1.9974884367918146,
    2.026785636043317,
    1.7968898334636632,
    3.107020296543818,
    -2.263327411260707,
    13.158964043422726,
    -16.283127429360984,
    17.270310295082325,
];

#[op(helper)]
#[no_grad]
fn cot_pi_series<T: Float>(r: T) -> T {
    match T {
        f32 => polynomial!(r * r, COT_PI_F32),
        f64 => polynomial!(r * r, COT_PI_F64),
    }
}

/// `digamma(1 - x) - pi cot(pi x)` for a negative `x` that is `r` from an integer, given all of the first but its logarithm.
/// That logarithm cancels the pole of the second, so each is in two words.
#[op(helper)]
#[no_grad]
fn digamma_reflected<T: Float>(x: T, r: T, rest: T) -> T {
    let (logarithm, low) = ln_pair((3.0 - DIGAMMA_ROOT) - x, 1.0);
    let (pole, pole_low) = quotient_pair(1.0, r, 0.0);
    let (gap, gap_low) = two_sum(logarithm, -pole);
    gap + r.mul_add(cot_pi_series(r), rest + (gap_low + (low - pole_low)))
}

/// `(x + 3/2) trigamma(x + 1)` as a function of `t = (x - 3/2) / (x + 3/2)`, for any positive `x`.
const TRIGAMMA_F32: [f32; 8] = [
    1.4710734,
    -0.65476424,
    0.24212669,
    -0.07393717,
    0.019290388,
    -0.0047684503,
    0.0011891585,
    -0.00020980787,
];
const TRIGAMMA_F64: [f64; 20] = [
    1.4710732683007046,
    -0.6547631964748423,
    0.242129297782512,
    -0.07395524226808017,
    0.019290123025215936,
    -0.004701837060044947,
    0.0011457938044671196,
    -0.00026576052691371023,
    5.890202853693438e-5,
    -1.3869273558194777e-5,
    2.993180971976945e-6,
    -6.165174723900007e-7,
    1.6581029469629968e-7,
    -2.5316207131958353e-8,
    6.712013084285991e-9,
    -2.261915860916816e-9,
    -6.249110145472925e-10,
    -5.575717221952067e-10,
    1.1632827604736427e-10,
    1.2047277688724563e-10,
];

#[op(helper)]
#[no_grad]
fn trigamma_series<T: Float>(t: T) -> T {
    match T {
        f32 => polynomial!(t, TRIGAMMA_F32),
        f64 => polynomial!(t, TRIGAMMA_F64),
    }
}

/// The derivative of `digamma`.
#[op(helper)]
#[no_grad]
fn trigamma<T: Float>(x: T) -> T {
    let inverse = 1.0 / (x.abs() + 1.5);
    let shifted = inverse * trigamma_series(inverse.mul_add(-3.0, 1.0));
    if rare!(x < 0.0) {
        // trigamma(x) + trigamma(1 - x) = (pi / sin(pi x))^2
        let r = x - x.round_ties_even();
        let pole = 1.0 / (r * sinc_reduced(r));
        return pole * pole - shifted;
    }
    let pole = 1.0 / x;
    pole * pole + shifted
}

/// The derivative of `lgamma`, within 4 ULP. For a negative `x`, a result below 1 in magnitude has
/// the ULP of 1.
///
/// It is `-1 / x` at either zero, and a NaN at the negative integers, where its sign is undecided.
#[op]
#[doc(alias = "psi")]
#[example(1.0 => -0.5772156649015329)]
#[example(-2.5 => 1.103156640645243)]
#[grad(x = trigamma(x))]
pub fn digamma<T: Float>(x: T) -> T {
    let y = if x < 0.0 { 1.0 - x } else { x };
    let d = past_digamma_root(y);
    let (ratio, remainder) = (d / y, digamma_remainder(d / (y + 1.0)));
    if rare!(ln_is_special(x)) {
        let r = x - x.round_ties_even();
        return if x.abs() < T::Compute::MIN_POSITIVE {
            -1.0 / x
        } else if rare!(r.abs() > 0.0) {
            digamma_reflected(x, r, ratio.mul_add(DIGAMMA_ROOT_INVERSE, remainder))
        } else if x < 0.0 {
            T::NAN
        } else {
            x
        };
    }
    ratio.mul_add(DIGAMMA_ROOT_INVERSE, ln_1p(0.5 * d) + remainder)
}
