//! Trigonometric functions. `tools/fit.py` and `tools/fit_trigonometric.py` print the coefficients.

use crate::numerics::angle::reduce_angle;
use crate::numerics::scaling::{TO_INTEGER_F32, TO_INTEGER_F64};
use crate::numerics::short::{SHORT_ANGLE, short_sincos};
use crate::numerics::two_word::{divide_pairs, fast_two_sum, two_mul_add, two_product};
use crate::prelude::*;

/// `(sin r - r) / r^3` as a function of `r^2`, for `|r|` up to a little over pi/4.
const SINE_F32: [f32; 3] = [-0.16666654, 0.008332096, -0.00019505699];
const SINE_F64: [f64; 6] = [
    -0.1666666666666663,
    0.008333333333321917,
    -0.00019841269829456675,
    2.7557313581579883e-6,
    -2.5050742212411674e-8,
    1.5895937459063382e-10,
];

/// `(cos r - 1 + r^2/2) / r^4`, likewise.
const COSINE_F32: [f32; 3] = [0.04166664, -0.0013887142, 2.4414254e-5];
const COSINE_F64: [f64; 6] = [
    0.041666666666666595,
    -0.0013888888888873346,
    2.480158728900551e-5,
    -2.755731421799529e-7,
    2.087570550637988e-9,
    -1.1358753592095232e-11,
];

#[op(helper)]
#[no_grad]
fn sine_and_cosine_series<T: Float>(z: T) -> (T, T) {
    match T {
        f32 => (polynomial!(z, SINE_F32), polynomial!(z, COSINE_F32)),
        f64 => (polynomial!(z, SINE_F64), polynomial!(z, COSINE_F64)),
    }
}

/// The sine and cosine of a reduced angle `r + r_low`.
///
/// Each is a leading term, `r` or `1 - r^2/2`, plus a correction too small for its own rounding
/// errors to count for much. `r_low` enters through the derivative.
#[op(helper)]
#[no_grad]
fn sine_and_cosine<T: Float>(r: T, r_low: T) -> (T, T) {
    let z = r * r;
    let (sine_series, cosine_series) = sine_and_cosine_series(z);
    let (parabola, parabola_low) = two_mul_add(-0.5 * r, r, 1.0);
    let sine_rest = (z * r).mul_add(sine_series, r_low * parabola);
    let cosine_rest = (z * z).mul_add(cosine_series, r_low.mul_add(-r, parabola_low));
    (r + sine_rest, parabola + cosine_rest)
}

/// `sin(k pi/2 + r)` from the sine and cosine of `r`: bit 0 of `k` swaps them, and bit 1 negates.
#[op(helper)]
#[no_grad]
fn sine_in_quadrant<T: Float>(k: T, sine: T, cosine: T) -> T {
    match T {
        f32 => {
            let quadrant = (k + TO_INTEGER_F32).to_bits();
            let y = if quadrant & 1 == 0 { sine } else { cosine };
            f32::from_bits(y.to_bits() ^ ((quadrant & 2) << 30))
        }
        f64 => {
            let quadrant = (k + TO_INTEGER_F64).to_bits();
            let y = if quadrant & 1 == 0 { sine } else { cosine };
            f64::from_bits(y.to_bits() ^ ((quadrant & 2) << 62))
        }
    }
}

/// The sine of an angle in radians, within 1 ULP however large the angle.
#[op]
#[example(1.0 => 0.8414709848078965)]
#[reference(f64::sin, ulp = 1)]
#[grad(x = sincos(x).1)]
pub fn sin<T: Float>(x: T) -> T {
    sincos(x).0
}

/// The cosine of an angle in radians, within 1 ULP however large the angle.
#[op]
#[example(1.0 => 0.5403023058681398)]
#[reference(f64::cos, ulp = 1)]
#[grad(x = -sincos(x).0)]
pub fn cos<T: Float>(x: T) -> T {
    sincos(x).1
}

/// The sine and the cosine of an angle in radians: what `sin` and `cos` return, for little more
/// than the cost of one.
#[op]
#[doc(alias = "sin_cos")]
#[example(1.0 => (0.8414709848078965, 0.5403023058681398))]
#[grad(x = (out.1, -out.0))]
#[short_body(if rare!(x.abs() > SHORT_ANGLE) { sincos_by_quadrant(x) } else { short_sincos(x) })]
pub fn sincos<T: Float>(x: T) -> (T, T) {
    sincos_by_quadrant(x)
}

#[op(helper)]
#[no_grad]
fn sincos_by_quadrant<T: Float>(x: T) -> (T, T) {
    let (k, r, r_low) = reduce_angle(x);
    let (sine, cosine) = sine_and_cosine(r, r_low);
    let y = sine_in_quadrant(k, sine, cosine);
    // The reduction loses the sign of a zero.
    let y = if x == 0.0 { x } else { y };
    (y, sine_in_quadrant(k + 1.0, sine, cosine))
}

/// `(3r cot r - 3 + r^2) / r^4` as a function of `r^2`, for `|r|` up to a little over pi/4.
const COTANGENT_F32: [f32; 4] = [-0.06666646, -0.0063514463, -0.0006265449, -7.697429e-5];
const COTANGENT_F64: [f64; 9] = [
    -0.06666666666666848,
    -0.006349206349130019,
    -0.0006349206361710042,
    -6.413338666640278e-5,
    -6.493268125033225e-6,
    -6.576022505135426e-7,
    -6.699623596746076e-8,
    -6.324954245906447e-9,
    -9.65675577267314e-10,
];

#[op(helper)]
#[no_grad]
fn cotangent_series<T: Float>(z: T) -> T {
    match T {
        f32 => polynomial!(z, COTANGENT_F32),
        f64 => polynomial!(z, COTANGENT_F64),
    }
}

/// The tangent of an angle in radians, within 1 ULP however large the angle.
#[op]
#[example(1.0 => 1.5574077246549023)]
#[reference(f64::tan, ulp = 1)]
#[domain(x = -1.5..=1.5)]
#[grad(x = out.mul_add(out, 1.0))]
pub fn tan<T: Float>(x: T) -> T {
    let (k, r, r_low) = reduce_angle(x);
    // `r` may become a divisor, whose second word must be negligible beside its first.
    let (r, r_low) = fast_two_sum(r, r_low);

    // tan r = 3r / (3r cot r), and 3r cot r is within 2% of 3 - r^2. Each is in two words.
    let (n, n_low) = two_product(r, 3.0);
    let n_low = r_low.mul_add(3.0, n_low);
    let z = r * r;
    let (parabola, parabola_low) = two_mul_add(-r, r, 3.0);
    let rest = (z * z).mul_add(cotangent_series(z), r_low.mul_add(-2.0 * r, parabola_low));
    let (d, d_low) = fast_two_sum(parabola, rest);

    // An odd number of quarter turns makes it -cot r.
    let half_turns = 0.5 * k;
    let (n, n_low, d, d_low) = if half_turns == half_turns.floor() {
        (n, n_low, d, d_low)
    } else {
        (-d, -d_low, n, n_low)
    };
    let y = divide_pairs(n, n_low, d, d_low);
    if x == 0.0 { x } else { y }
}
