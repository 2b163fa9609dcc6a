//! Rounding to whole numbers. An integer is one already.

use crate::prelude::*;

/// The largest whole number that isn't above `x`.
#[op]
#[example(-1.5 => -2.0)]
pub fn floor<T: Num>(x: T) -> T {
    match T {
        Float => x.floor(),
        Int => x,
    }
}

/// The smallest whole number that isn't below `x`.
#[op]
#[example(1.25 => 2.0)]
pub fn ceil<T: Num>(x: T) -> T {
    match T {
        Float => x.ceil(),
        Int => x,
    }
}

/// `x` without its fraction.
#[op]
#[doc(alias = "fix")]
#[example(-1.75 => -1.0)]
pub fn trunc<T: Num>(x: T) -> T {
    match T {
        Float => x.trunc(),
        Int => x,
    }
}

/// The nearest whole number, with halves away from zero, as in Rust. NumPy's and PyTorch's `round`
/// is [`round_ties_even`](fn@round_ties_even).
#[op]
#[example(2.5 => 3.0)]
pub fn round<T: Num>(x: T) -> T {
    match T {
        // With a whole half, the sum could round up from the float just below a tie.
        Float => (x + (0.5 - T::Compute::EPSILON / 4.0).copysign(x)).trunc(),
        Int => x,
    }
}

/// The nearest whole number, with halves to the even one.
#[op]
#[doc(alias = "rint")]
#[example(2.5 => 2.0)]
pub fn round_ties_even<T: Num>(x: T) -> T {
    match T {
        Float => x.round_ties_even(),
        Int => x,
    }
}
