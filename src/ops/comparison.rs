//! Comparisons and logic. A NaN is unequal to everything, and is in no order.

use crate::prelude::*;

/// `a == b`.
#[op]
#[round_scalars]
#[doc(alias = "eq")]
#[example(2, 2 => true)]
pub fn equal<T: Element>(a: T, b: T) -> bool {
    a == b
}

/// `a != b`.
#[op]
#[round_scalars]
#[doc(alias = "ne")]
#[example(f64::NAN, f64::NAN => true)]
pub fn not_equal<T: Element>(a: T, b: T) -> bool {
    a != b
}

/// `a < b`.
#[op]
#[round_scalars]
#[doc(alias = "lt")]
#[example(-0.0, 0.0 => false)]
pub fn less<T: Element>(a: T, b: T) -> bool {
    a < b
}

/// `a <= b`.
#[op]
#[round_scalars]
#[doc(alias = "le")]
#[example(2, 2 => true)]
pub fn less_equal<T: Element>(a: T, b: T) -> bool {
    a <= b
}

/// `a > b`.
#[op]
#[round_scalars]
#[doc(alias = "gt")]
#[example(3, 2 => true)]
pub fn greater<T: Element>(a: T, b: T) -> bool {
    a > b
}

/// `a >= b`.
#[op]
#[round_scalars]
#[doc(alias = "ge")]
#[example(1, 2 => false)]
pub fn greater_equal<T: Element>(a: T, b: T) -> bool {
    a >= b
}

/// Whether `x` is a NaN.
#[op]
#[doc(alias = "isnan")]
#[example(f64::NAN => true)]
pub fn is_nan<T: Float>(x: T) -> bool {
    x != x
}

/// Whether `x` is an infinity of either sign.
#[op]
#[doc(alias = "isinf")]
#[example(f64::NEG_INFINITY => true)]
pub fn is_infinite<T: Float>(x: T) -> bool {
    x.abs() == T::INFINITY
}

/// Whether `x` is neither an infinity nor a NaN.
#[op]
#[doc(alias = "isfinite")]
#[example(f64::NAN => false)]
pub fn is_finite<T: Float>(x: T) -> bool {
    x.abs() < T::INFINITY
}

/// Whether the sign bit is set, as it is in -0.
#[op]
#[doc(alias = "signbit")]
#[example(-0.0 => true)]
pub fn is_sign_negative<T: Float>(x: T) -> bool {
    x.to_bits() > T::Bits::MAX >> 1
}

/// Whether `x` is true, or a number other than zero.
#[op(helper)]
fn truth<T: Element>(x: T) -> bool {
    match T {
        bool => x,
        Float => x != 0.0,
        Int => x != 0,
    }
}

/// Whether both are true, or not zero.
#[op]
#[example(true, false => false)]
pub fn logical_and<T: Element>(a: T, b: T) -> bool {
    truth(a) & truth(b)
}

/// Whether either is true, or not zero.
#[op]
#[example(0, 7 => true)]
pub fn logical_or<T: Element>(a: T, b: T) -> bool {
    truth(a) | truth(b)
}

/// Whether exactly one is true, or not zero.
#[op]
#[example(true, true => false)]
pub fn logical_xor<T: Element>(a: T, b: T) -> bool {
    truth(a) ^ truth(b)
}

/// Whether `x` is false, or zero.
#[op]
#[example(0 => true)]
pub fn logical_not<T: Element>(x: T) -> bool {
    !truth(x)
}

/// `a` where the condition holds, and `b` elsewhere.
#[op]
#[doc(alias = "where")]
#[example(false, 1, 2 => 2)]
pub fn select<T: Element>(condition: bool, a: T, b: T) -> T {
    if condition { a } else { b }
}

/// `x`, with a NaN and each infinity replaced by its parameter. The gradient is 0 at those.
///
/// NumPy and PyTorch default to 0 and the dtype's `MAX` and `MIN`.
#[op]
#[example(f64::NAN, 0.0, 9.0, -9.0 => 0.0)]
#[example(f64::NEG_INFINITY, 0.0, 9.0, -9.0 => -9.0)]
#[example(100.0, 0.0, 9.0, -9.0 => 100.0)]
pub fn nan_to_num<T: Float>(x: T, #[param] nan: T, #[param] posinf: T, #[param] neginf: T) -> T {
    if x.is_nan() {
        nan
    } else if x.is_infinite() {
        if x > 0.0 { posinf } else { neginf }
    } else {
        x
    }
}
