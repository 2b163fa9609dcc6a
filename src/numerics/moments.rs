//! The mean square and the variance of a row, even where its squares would leave the range of their type.
//!
//! Such a row is rare. It is summed again, times a `unit` that is a power of two; for any other the unit is 1.

use crate::numerics::scaling::power_of_two;
use crate::prelude::*;

/// The unit for a row whose mean square came out so. Where that is small, subnormal squares may have lost their bits.
#[op(helper)]
fn unit_for<T: Float>(mean_square: T) -> T {
    match T {
        f32 => unit_beyond(mean_square, 1e-30, 90.0),
        f64 => unit_beyond(mean_square, 1e-270, 700.0),
    }
}

#[op(helper)]
fn unit_beyond<T: Float>(mean_square: T, small: T, octaves: T) -> T {
    if mean_square < small {
        power_of_two(octaves)
    } else if mean_square.is_finite() {
        1.0
    } else {
        power_of_two(-octaves)
    }
}

/// A unit, and the sum of the squares of the row times that.
#[op(helper)]
pub(crate) fn sum_of_squares<T: Float>(x: T, row: Row, #[param] eps: T) -> (PerRow<T>, PerRow<T>) {
    let plain = row.sum(x * x);
    let unit = detach!(unit_for(plain / row.len() as T + eps));
    if rare!(unit != 1.0) {
        return (unit, row.sum((x * unit) * (x * unit)));
    }
    (1.0, plain)
}

/// A unit, and of the row times that: its mean in two words, and its variance.
#[op(helper)]
pub(crate) fn moments<T: Float>(
    x: T,
    row: Row,
    #[param] eps: T,
) -> (PerRow<T>, PerRow<T>, PerRow<T>, PerRow<T>) {
    let (mean, mean_square) = (row.mean(x), row.mean(x * x));
    let unit = detach!(unit_for(mean_square + eps));
    let variance = mean_square - mean * mean;
    // That loses at most a bit, unless the mean is beyond the spread. Then deviations are taken first, and their own
    // mean is what rounding took from the row's.
    if rare!(unit != 1.0 || variance < 0.5 * mean_square) {
        let mean = row.mean(x * unit);
        let mean_low = row.mean(x * unit - mean);
        let deviation = x * unit - mean - mean_low;
        return (unit, mean, mean_low, row.mean(deviation * deviation));
    }
    (1.0, mean, 0.0, variance)
}

/// `1 / sqrt(square + eps)`, where the `square` is of a row times its `unit`, and `eps` is not.
#[op(helper)]
pub(crate) fn inverse_root<T: Float>(square: T, unit: T, eps: T) -> T {
    // Scaled down, `eps` may vanish, which matters only if there is nothing else.
    let (total, scale) = if square == 0.0 && unit < 1.0 {
        (eps, unit)
    } else {
        (square + eps * unit * unit, 1.0)
    };
    1.0 / (total.sqrt() * scale)
}
