//! Ops that give one value for each row.

use crate::numerics::moments::{moments, sum_of_squares};
use crate::prelude::*;

/// 2^64. No row is long enough to overflow once its terms are divided by this.
const HEADROOM: f64 = 18_446_744_073_709_551_616.0;

/// The sum of a row over `divisor`, though a partial sum may overflow.
#[op(helper)]
fn divided_sum<T: Float>(x: T, row: Row, #[param] divisor: T) -> PerRow<T> {
    let plain = row.sum(x) / divisor;
    if rare!(!plain.is_finite()) {
        return row.sum(x / HEADROOM) / divisor * HEADROOM;
    }
    plain
}

/// The sum of each row. Integers wrap.
#[op]
#[example([1, 2, 4] => 7)]
#[backward(x = dy)]
pub fn sum<T: Num>(x: T, row: Row) -> PerRow<T> {
    match T {
        Float => divided_sum(x, row, 1.0),
        Int => row.sum(x),
    }
}

/// The mean of each row.
#[op]
#[doc(alias = "average")]
#[example([1.0, 2.0, 6.0] => 3.0)]
#[backward(x = dy / row.len() as T)]
pub fn mean<T: Float>(x: T, row: Row) -> PerRow<T> {
    divided_sum(x, row, row.len() as T)
}

/// The largest element of each row, or a NaN if it has one. Ties share the gradient evenly.
#[op]
#[example([3, -7, 5] => 5)]
pub fn amax<T: Num>(x: T, row: Row) -> PerRow<T> {
    row.max(x)
}

/// The smallest element of each row, or a NaN if it has one. Ties share the gradient evenly.
#[op]
#[example([3, -7, 5] => -7)]
pub fn amin<T: Num>(x: T, row: Row) -> PerRow<T> {
    row.min(x)
}

/// The position of the first element that is `extreme`, or a NaN.
#[op(helper)]
fn first_of<T: Num>(x: T, extreme: PerRow<T>, row: Row) -> PerRow<i64> {
    row.min(if x == extreme || x != x {
        row.position() as i64
    } else {
        i64::MAX
    })
}

/// The position of the largest element of each row: the first of ties, or the first NaN.
#[op]
#[example([3, 5, -7, 5] => 1)]
#[require(row.len() > 0)]
pub fn argmax<T: Num>(x: T, row: Row) -> PerRow<i64> {
    first_of(x, row.max(x), row)
}

/// The position of the smallest element of each row: the first of ties, or the first NaN.
#[op]
#[example([3, 5, -7, -7] => 2)]
#[require(row.len() > 0)]
pub fn argmin<T: Num>(x: T, row: Row) -> PerRow<i64> {
    first_of(x, row.min(x), row)
}

/// The Euclidean length of each row. At a row of zeros its gradient is zero.
#[op]
#[doc(alias = "norm")]
#[example([3.0, 4.0] => 5.0)]
#[backward(x = {
    let (unit, sum) = sum_of_squares(x, row, 0.0);
    x * unit * if sum == 0.0 { 0.0 } else { 1.0 / sum.sqrt() } * dy
})]
pub fn l2_norm<T: Float>(x: T, row: Row) -> PerRow<T> {
    let (unit, sum) = sum_of_squares(x, row, 0.0);
    sum.sqrt() / unit
}

/// The length less the `correction`, but not below zero.
#[op(helper)]
fn degrees_of_freedom<T: Float>(length: u64, correction: T) -> T {
    maximum(length as T - correction, 0.0)
}

/// The sum of each row's squared deviations from its mean, over its length less the `correction`.
#[op]
#[doc(alias = "variance")]
#[example([1.0, 2.0, 6.0], 1.0 => 7.0)]
#[domain(correction = 0.0..=0.9)]
#[backward(x = {
    let (unit, mean, mean_low, _) = moments(x, row, 0.0);
    (x * unit - mean - mean_low) * (2.0 / degrees_of_freedom(row.len(), correction) / unit) * dy
})]
pub fn var<T: Float>(x: T, row: Row, #[param] correction: T) -> PerRow<T> {
    let (unit, _, _, variance) = moments(x, row, 0.0);
    variance * (row.len() as T / degrees_of_freedom(row.len(), correction)) / unit / unit
}
