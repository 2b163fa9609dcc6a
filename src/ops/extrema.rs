//! The larger and the smaller of two numbers, with -0 below +0.

use crate::prelude::*;

/// The larger of two equal numbers, which differ only if they are zeros.
#[op(helper)]
#[no_grad]
fn larger_of_equals<T: Num>(a: T, b: T) -> T {
    match T {
        Float => {
            if a == 0.0 {
                a + b
            } else {
                a
            }
        }
        Int => a,
    }
}

/// How much of the gradient goes to a side: all if it wins, and half in a tie.
#[op(helper)]
#[no_grad]
fn share<T: Float>(wins: bool, a: T, b: T) -> T {
    if wins {
        1.0
    } else if a == b {
        0.5
    } else {
        0.0
    }
}

/// The larger of the two, or a NaN if either is one.
#[op]
#[example(1.0, f64::NAN => f64::NAN)]
#[grad(a = share(a > b || a.is_nan(), a, b), b = share(b > a || b.is_nan(), a, b))]
pub fn maximum<T: Num>(a: T, b: T) -> T {
    if a > b || a != a {
        a
    } else if a == b {
        larger_of_equals(a, b)
    } else {
        b
    }
}

/// The smaller of the two, or a NaN if either is one.
#[op]
#[example(1.0, f64::NAN => f64::NAN)]
#[grad(a = share(a < b || a.is_nan(), a, b), b = share(b < a || b.is_nan(), a, b))]
pub fn minimum<T: Num>(a: T, b: T) -> T {
    if a < b || a != a {
        a
    } else if a == b {
        -larger_of_equals(-a, -b)
    } else {
        b
    }
}

/// The larger of the two, ignoring a NaN.
#[op]
#[doc(alias = "fmax")]
#[example(1.0, f64::NAN => 1.0)]
pub fn max<T: Num>(a: T, b: T) -> T {
    maximum(if a != a { b } else { a }, if b != b { a } else { b })
}

/// The smaller of the two, ignoring a NaN.
#[op]
#[doc(alias = "fmin")]
#[example(1.0, f64::NAN => 1.0)]
pub fn min<T: Num>(a: T, b: T) -> T {
    minimum(if a != a { b } else { a }, if b != b { a } else { b })
}

/// `x`, held between two bounds. It keeps a NaN, and gives `max` if the bounds cross.
#[op]
#[doc(alias = "clamp")]
#[example(7, 0, 6 => 6)]
#[example(0, 2, 1 => 1)]
pub fn clip<T: Num>(x: T, #[param] min: T, #[param] max: T) -> T {
    let raised = if x < min { min } else { x };
    if raised > max { max } else { raised }
}
