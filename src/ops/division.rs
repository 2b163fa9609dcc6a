//! Quotients and remainders. For integers, dividing by zero gives 0, and `MIN / -1` is `MIN`.

use crate::prelude::*;

/// `a / b`. Integers are rounded toward zero.
#[op]
#[doc(alias = "divide", alias = "true_divide")]
#[example(-7, 2 => -3)]
#[example(7, 0 => 0)]
#[example(1.0, 8.0 => 0.125000)]
pub fn div<T: Num>(a: T, b: T) -> T {
    a / b
}

/// `1 / x`.
#[op]
#[doc(alias = "reciprocal")]
#[example(8.0 => 0.125000)]
pub fn recip<T: Float>(x: T) -> T {
    1.0 / x
}

/// What is left of `x` after whole multiples of `y`, where both are positive and their quotient is
/// below `1 / EPSILON`. Rounding can make that one too large, and no step here rounds.
#[op(helper)]
#[no_grad]
fn reduce<T: Float>(x: T, y: T) -> T {
    let left = (x / y).trunc().mul_add(-y, x);
    if left < 0.0 { left + y } else { left }
}

/// `reduce` for any quotient, by long division. Each digit is as wide as the significand, so as
/// many digits as that has bits span every exponent.
#[op(helper)]
#[no_grad]
fn reduce_by_digits<T: Float>(x: T, y: T) -> T {
    let mut place = y;
    for _ in 0..T::Compute::MANTISSA_DIGITS {
        if place / T::Compute::EPSILON <= x {
            place /= T::Compute::EPSILON;
        }
    }
    let mut left = x;
    for _ in 0..T::Compute::MANTISSA_DIGITS {
        left = reduce(left, place);
        if place > y {
            place *= T::Compute::EPSILON;
        }
    }
    left
}

/// The derivative of a remainder along its divisor: minus the multiple that was taken away.
#[op(helper)]
#[no_grad]
fn remainder_slope<T: Float>(a: T, b: T, left: T) -> T {
    (left / b - a / b).round_ties_even()
}

/// `a % b`, which has the sign of `a`. It is exact.
#[op]
#[doc(alias = "fmod")]
#[example(-7, 2 => -1)]
#[example(1e20, 3.0 => 1.0)]
#[grad(a = 1.0, b = remainder_slope(a, b, out))]
pub fn rem<T: Num>(a: T, b: T) -> T {
    match T {
        Float => {
            let (x, y) = (a.abs(), b.abs());
            if rare!(y / T::Compute::EPSILON <= x && y > 0.0 && x < T::INFINITY) {
                return reduce_by_digits(x, y).copysign(a);
            }
            if x < y { a } else { reduce(x, y).copysign(a) }
        }
        Int => {
            if b == 0 {
                0
            } else {
                a - a / b * b
            }
        }
    }
}

/// Whether one is above zero and the other below.
#[op(helper)]
fn signs_differ<T: Num>(a: T, b: T) -> bool {
    (a < 0 && b > 0) || (a > 0 && b < 0)
}

/// A zero with the sign of `b`.
#[op(helper)]
#[no_grad]
fn zero_like<T: Num>(b: T) -> T {
    match T {
        Float => {
            if b < 0.0 {
                -0.0
            } else {
                0.0
            }
        }
        Int => 0,
    }
}

/// What `floor_divide` leaves, which has the sign of `b`: Python's `%`.
#[op]
#[doc(alias = "mod")]
#[example(-7, 2 => 1)]
#[grad(a = 1.0, b = remainder_slope(a, b, out))]
pub fn remainder<T: Num>(a: T, b: T) -> T {
    let left = a % b;
    if left == 0 {
        zero_like(b)
    } else if signs_differ(left, b) {
        left + b
    } else {
        left
    }
}

/// The floor of the exact quotient, where that is small enough to be exact itself.
#[op(helper)]
#[no_grad]
fn floor_quotient<T: Float>(a: T, b: T) -> T {
    let quotient = (a / b).floor();
    // Zero times an infinite divisor would be a NaN.
    let left = if quotient == 0.0 {
        a
    } else {
        quotient.mul_add(-b, a)
    };
    if signs_differ(left, b) {
        quotient - 1.0
    } else {
        quotient
    }
}

/// `a / b`, rounded down to a whole number: Python's `//`.
#[op]
#[example(-7, 2 => -4)]
#[example(1.0, 0.1 => 9.0)]
#[grad(a = 0.0, b = 0.0)]
pub fn floor_divide<T: Num>(a: T, b: T) -> T {
    match T {
        Float => {
            let quotient = a / b;
            if rare!(quotient.abs() * T::Compute::EPSILON >= 2.0) {
                if quotient.is_finite() {
                    // The rounded quotient is whole, and what it leaves decides a tie.
                    return quotient + floor_quotient(quotient.mul_add(-b, a), b);
                }
                return if a.is_infinite() && b != 0.0 {
                    T::NAN
                } else {
                    quotient
                };
            }
            floor_quotient(a, b)
        }
        Int => {
            let quotient = a / b;
            if signs_differ(a - quotient * b, b) {
                quotient - 1
            } else {
                quotient
            }
        }
    }
}
