//! Division whose remainder is never negative, and division that rounds up.

use crate::prelude::*;

/// What is left, from 0 up to the size of `b`.
#[op(helper)]
#[example(-7, -4 => 1)]
#[example(-7.0, 4.0 => 1.0)]
pub fn rem_euclid<T: Num>(a: T, b: T) -> T {
    let left = a % b;
    if left < 0 { left + b.abs() } else { left }
}

/// The whole quotient that leaves that.
#[op(helper)]
#[example(-7, -4 => 2)]
#[example(-7.0, 4.0 => -2.0)]
pub fn div_euclid<T: Num>(a: T, b: T) -> T {
    let quotient = whole_part(a / b);
    match a % b < 0 {
        true if b > 0 => quotient - 1,
        true => quotient + 1,
        false => quotient,
    }
}

#[op(helper)]
fn whole_part<T: Num>(x: T) -> T {
    match T {
        Float => x.trunc(),
        Int => x,
    }
}

/// The quotient, rounded toward infinity.
#[op(helper)]
#[example(7, 4 => 2)]
#[example(-7, 4 => -1)]
pub fn div_ceil<T: Int>(a: T, b: T) -> T {
    let quotient = a / b;
    let is_short = b != 0 && a != quotient * b && (a < 0) == (b < 0);
    quotient + is_short as T
}
