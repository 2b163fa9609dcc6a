//! Arithmetic. Floats are correctly rounded, and integers wrap.

use crate::prelude::*;

/// `a + b`.
#[op]
#[example(2, 3 => 5)]
pub fn add<T: Num>(a: T, b: T) -> T {
    a + b
}

/// `a - b`.
#[op]
#[doc(alias = "subtract")]
#[example(2, 3 => -1)]
pub fn sub<T: Num>(a: T, b: T) -> T {
    a - b
}

/// `a * b`.
#[op]
#[doc(alias = "multiply")]
#[example(2, 3 => 6)]
pub fn mul<T: Num>(a: T, b: T) -> T {
    a * b
}

/// `-x`.
#[op]
#[doc(alias = "negative")]
#[example(2 => -2)]
pub fn neg<T: Num>(x: T) -> T {
    -x
}

/// `x * x`.
#[op]
#[example(-3 => 9)]
pub fn square<T: Num>(x: T) -> T {
    x * x
}

/// `x * a + b`, rounded once.
#[op]
#[doc(alias = "fma")]
#[example(2, 3, 4 => 10)]
pub fn mul_add<T: Num>(x: T, a: T, b: T) -> T {
    match T {
        Float => x.mul_add(a, b),
        Int => x * a + b,
    }
}

/// The square root.
#[op]
#[example(2.25 => 1.500000)]
#[grad(x = 0.5 / out)]
pub fn sqrt<T: Float>(x: T) -> T {
    x.sqrt()
}

/// The magnitude. A signed integer's `MIN` stays as it is.
#[op]
#[doc(alias = "absolute", alias = "fabs")]
#[example(-2 => 2)]
#[grad(x = sign(x))]
pub fn abs<T: Num>(x: T) -> T {
    match T {
        Float => T::from_bits(x.to_bits() & (T::Bits::MAX >> 1)),
        Int => {
            if x < 0 {
                -x
            } else {
                x
            }
        }
    }
}

/// -1, 0 or 1, by the sign of `x`. A NaN stays a NaN.
#[op]
#[example(-5 => -1)]
pub fn sign<T: Num>(x: T) -> T {
    if x > 0 {
        1
    } else if x < 0 {
        -1
    } else if x == 0 {
        0
    } else {
        x
    }
}

/// The magnitude of `x` with the sign of `y`.
#[op]
#[example(3.0, -0.0 => -3.0)]
#[grad(x = if y.is_sign_negative() { -sign(x) } else { sign(x) }, y = 0.0)]
pub fn copysign<T: Float>(x: T, y: T) -> T {
    let magnitude_bits = T::Bits::MAX >> 1;
    T::from_bits((x.to_bits() & magnitude_bits) | (y.to_bits() & !magnitude_bits))
}

/// An integer to an integer power. A negative power truncates, so it is 0 unless `x` is 1 or -1.
#[op]
#[doc(alias = "power")]
#[example(3, 4 => 81)]
#[example(2, -1 => 0)]
pub fn pow<T: Int>(x: T, exponent: T) -> T {
    x.pow(exponent)
}
