//! Hyperbolic functions and their inverses. `tools/fit_exponential.py` prints the coefficients.

use crate::numerics::exp_series::{
    add_ln_2_low, exp_is_extreme, exp_overflows, exp_secant, reduce_by_ln_2,
};
use crate::numerics::scaling::{power_of_two, times_power_of_two};
use crate::numerics::short::{short_sigmoid_slope, short_tanh};
use crate::numerics::two_word::{
    divide_pairs, fast_two_sum, quotient_pair, sqrt_pair, two_mul_add, two_product, two_sum,
};
use crate::ops::exponential::{exp_m1_pair, exp_of_pair_parts};
use crate::ops::logarithm::{ln_1p_of_pair, ln_shifted};
use crate::prelude::*;

/// `(sinh r - r) / r^3` as a function of `r^2`, for `|r| <= ln(2) / 2`.
const SINH_F32: [f32; 3] = [0.16666667, 0.008333191, 0.00019959328];
const SINH_F64: [f64; 5] = [
    0.16666666666666677,
    0.008333333333321463,
    0.00019841269886482538,
    2.7557243899547404e-6,
    2.5109132170178434e-8,
];

/// `(cosh r - 1) / r^2`, likewise.
const COSH_F32: [f32; 3] = [0.5, 0.041666456, 0.0013935758];
const COSH_F64: [f64; 6] = [
    0.5,
    0.041666666666666685,
    0.0013888888888873331,
    2.4801587349023617e-5,
    2.7557252032728904e-7,
    2.092168808654383e-9,
];

#[op(helper)]
#[no_grad]
fn sinh_and_cosh_series<T: Float>(z: T) -> (T, T) {
    match T {
        f32 => (polynomial!(z, SINH_F32), polynomial!(z, COSH_F32)),
        f64 => (polynomial!(z, SINH_F64), polynomial!(z, COSH_F64)),
    }
}

/// `(e^a + sign e^-a) / 2`, for `a >= 0` and a `sign` of 1 or -1.
///
/// With `a = k ln 2 + r`, the sum is `even cosh r + odd sinh r`, where `even` is `2^k + sign 2^-k`
/// and `odd` is `2^k - sign 2^-k`. Its leading part, `even + odd r`, is carried in two words.
#[op(helper)]
#[no_grad]
fn mean_of_exponentials<T: Float>(a: T, sign: T) -> T {
    if rare!(exp_is_extreme(a)) {
        if rare!(!exp_overflows(a)) {
            let (k, m) = exp_of_pair_parts(a, 0.0);
            return times_power_of_two(m, k - 1.0);
        }
        return T::INFINITY;
    }
    let (k, r) = reduce_by_ln_2(a);
    let (r, r_low) = fast_two_sum(r, add_ln_2_low(-k, 0.0));
    let z = r * r;
    let (sinh_series, cosh_series) = sinh_and_cosh_series(z);
    let sinh_rest = (z * r).mul_add(sinh_series, r_low);
    let cosh_rest = z.mul_add(cosh_series, r * r_low);

    let (rising, falling) = (power_of_two(k), sign * power_of_two(-k));
    let (even, even_low) = fast_two_sum(rising, falling);
    let (odd, odd_low) = fast_two_sum(rising, -falling);
    let (line, line_low) = two_mul_add(odd, r, even);
    let low = line_low + odd_low.mul_add(r, even_low);
    0.5 * (line + even.mul_add(cosh_rest, odd.mul_add(sinh_rest, low)))
}

/// The hyperbolic sine, within 1 ULP.
#[op]
#[example(0.5 => 0.5210953054937474)]
#[grad(x = mean_of_exponentials(x.abs(), 1.0))]
pub fn sinh<T: Float>(x: T) -> T {
    mean_of_exponentials(x.abs(), -1.0).copysign(x)
}

/// The hyperbolic cosine, within 1 ULP.
#[op]
#[example(0.5 => 1.1276259652063807)]
#[grad(x = sinh(x))]
pub fn cosh<T: Float>(x: T) -> T {
    mean_of_exponentials(x.abs(), 1.0)
}

/// From here on, `tanh` rounds to 1 in every type.
pub(crate) const TANH_FLAT: f64 = 20.0;

/// `(tanh a - a) / a^3` as a function of `a^2`, for `a <= 1`.
const TANH_F32: [f32; 7] = [
    -0.33333296,
    0.13332348,
    -0.05387999,
    0.021487199,
    -0.007946894,
    0.0023019298,
    -0.00035861123,
];

/// `tanh a`, for `a` from 0 to `TANH_FLAT`.
#[op(helper)]
#[no_grad]
fn tanh_magnitude<T: Float>(a: T) -> T {
    match T {
        f32 => {
            if a < 1.0 {
                return a.mul_add(a * a * polynomial!(a * a, TANH_F32), a);
            }
            // What is taken from 1 is below 1/4, so its own errors count for little.
            let (k, r) = reduce_by_ln_2(a + a);
            1.0 - 2.0 / exp_secant(r).mul_add(r, 1.0).mul_add(power_of_two(k), 1.0)
        }
        f64 => {
            // With n = e^(2a) - 1, tanh a = n / (n + 2), in which nothing cancels.
            let (n, n_low) = exp_m1_pair(a + a);
            let (d, d_low) = two_sum(n, 2.0);
            divide_pairs(n, n_low, d, d_low + n_low)
        }
    }
}

/// The derivative of `tanh`. `1 - out^2` would cancel, and the value's exponential stops at `TANH_FLAT`.
#[op(helper)]
#[no_grad]
#[short_body(4.0 * short_sigmoid_slope(x + x))]
fn tanh_slope<T: Float>(x: T) -> T {
    let e = exp(-2.0 * x.abs());
    4.0 * (e / e.mul_add(2.0 + e, 1.0))
}

/// The hyperbolic tangent, within 1 ULP.
#[op]
#[example(0.5 => 0.46211715726000974)]
#[grad(x = tanh_slope(x))]
#[short_body(short_tanh(x))]
pub fn tanh<T: Float>(x: T) -> T {
    let a = x.abs();
    tanh_magnitude(if a > TANH_FLAT { TANH_FLAT } else { a }).copysign(x)
}

/// Up to here, `x^2` is finite in every type. Beyond, `sqrt(x^2 + 1)` and `sqrt(x^2 - 1)` are `x`.
const SQUARE_REACH: f64 = 1e18;

/// `ln(2x)` for a large `x`, where `2x` may overflow.
#[op(helper)]
#[no_grad]
fn ln_of_twice<T: Float>(x: T) -> T {
    if rare!(x.is_finite()) {
        ln_shifted(x, -1.0)
    } else {
        x
    }
}

/// `ln(1 + larger + smaller + low)`, where no term but `low` is negative.
#[op(helper)]
#[no_grad]
fn ln_1p_of_sum<T: Float>(larger: T, smaller: T, low: T) -> T {
    let (sum, sum_low) = fast_two_sum(larger, smaller);
    let (sum, sum_low) = fast_two_sum(sum, sum_low + low);
    ln_1p_of_pair(sum, sum_low)
}

/// The derivative of `asinh`.
#[op(helper)]
#[no_grad]
fn asinh_slope<T: Float>(x: T) -> T {
    let a = x.abs();
    let root = if a > SQUARE_REACH {
        a
    } else {
        a.mul_add(a, 1.0).sqrt()
    };
    1.0 / root
}

/// The inverse hyperbolic sine, within 1 ULP.
#[op]
#[doc(alias = "arcsinh")]
#[example(2.0 => 1.4436354751788103)]
#[grad(x = asinh_slope(x))]
pub fn asinh<T: Float>(x: T) -> T {
    let a = x.abs();
    if rare!(a > SQUARE_REACH) {
        return ln_of_twice(a).copysign(x);
    }
    // asinh a = ln(a + sqrt(a^2 + 1)).
    let (square, square_low) = two_mul_add(a, a, 1.0);
    let (root, root_low) = sqrt_pair(square, square_low);
    ln_1p_of_sum(a, root - 1.0, root_low).copysign(x)
}

/// The inverse hyperbolic cosine, within 1 ULP.
#[op]
#[doc(alias = "arccosh")]
#[example(2.0 => 1.3169578969248168)]
#[domain(x = 1.01..=100.0)]
#[grad(x = 1.0 / ((x - 1.0).sqrt() * (x + 1.0).sqrt()))]
pub fn acosh<T: Float>(x: T) -> T {
    let undefined = x < 1.0;
    if rare!(undefined || x > SQUARE_REACH) {
        return if undefined { T::NAN } else { ln_of_twice(x) };
    }
    // acosh x = ln(x + sqrt(x^2 - 1)).
    let (square, square_low) = two_product(x, x);
    let (root, root_low) = sqrt_pair(square - 1.0, square_low);
    if x == 1.0 {
        0.0
    } else {
        ln_1p_of_sum(root, x - 1.0, root_low)
    }
}

/// The inverse hyperbolic tangent, within 1 ULP.
#[op]
#[doc(alias = "arctanh")]
#[example(0.5 => 0.5493061443340549)]
#[domain(x = -0.99..=0.99)]
#[grad(x = 1.0 / x.mul_add(-x, 1.0))]
pub fn atanh<T: Float>(x: T) -> T {
    // atanh a = ln(1 + 2a / (1 - a)) / 2.
    let a = x.abs();
    let (gap, gap_low) = fast_two_sum(1.0, -a);
    let (ratio, ratio_low) = quotient_pair(a + a, gap, gap_low);
    let y = if a < 1.0 {
        0.5 * ln_1p_of_pair(ratio, ratio_low)
    } else if a == 1.0 {
        T::INFINITY
    } else {
        T::NAN
    };
    y.copysign(x)
}
