//! Softmax and its kin. Each takes exponentials from the row's largest element down, so that none overflows.

use crate::prelude::*;

/// Each exponential over the largest, and their sum.
#[op(helper)]
fn exponentials<T: Float>(x: T, row: Row) -> (T, PerRow<T>) {
    let e = (x - detach!(row.max(x))).exp();
    (e, row.sum(e))
}

/// `e^x` over its sum along the row. A row that is all negative infinity gives NaN.
#[op]
#[example([0.0, 1.0] => [0.26894142, 0.73105858])]
#[backward(x = softmax_pullback(out, dy, row))]
pub fn softmax<T: Float>(x: T, row: Row) -> T {
    let (e, sum) = exponentials(x, row);
    e * (1.0 / sum)
}

/// The backward pass of [`softmax`](fn@softmax), from its output `y`.
#[op]
#[example([0.25, 0.75], [1.0, 0.0] => [0.1875, -0.1875])]
pub fn softmax_pullback<T: Float>(y: T, dy: T, row: Row) -> T {
    y * (dy - row.sum(dy * y))
}

/// The row's largest element, and what its `logsumexp` has beyond that.
#[op(helper)]
fn largest_and_excess<T: Float>(x: T, row: Row) -> (PerRow<T>, PerRow<T>) {
    let largest = row.max(x);
    // The largest's own 1 stays out of the sum, where it would round small terms away.
    let (tie, lesser): (T, T) = if x == largest {
        (1.0, 0.0)
    } else {
        (0.0, (x - largest).exp())
    };
    (largest, (row.sum(tie) - 1.0 + row.sum(lesser)).ln_1p())
}

/// The logarithm of the sum of `e^x` along each row.
#[op]
#[example([0.0, 1.0] => 1.31326169)]
#[backward(x = {
    let (e, sum) = exponentials(x, row);
    e * (dy / sum)
})]
pub fn logsumexp<T: Float>(x: T, row: Row) -> PerRow<T> {
    let (largest, excess) = largest_and_excess(x, row);
    largest + excess
}

/// The logarithm of [`softmax`](fn@softmax). A row that is all negative infinity gives NaN.
#[op]
#[example([0.0, 1.0] => [-1.31326169, -0.31326169])]
#[backward(x = {
    let (e, sum) = exponentials(x, row);
    dy - e * (row.sum(dy) / sum)
})]
pub fn log_softmax<T: Float>(x: T, row: Row) -> T {
    let (largest, excess) = largest_and_excess(x, row);
    x - largest - excess
}

/// The backward pass of [`log_softmax`](fn@log_softmax), from its output `y`.
#[op]
#[example([0.0, f64::NEG_INFINITY], [1.0, 2.0] => [-2.0, 2.0])]
pub fn log_softmax_pullback<T: Float>(y: T, dy: T, row: Row) -> T {
    dy - y.exp() * row.sum(dy)
}

/// Each exponential over the largest, but 0 for the class; their sum; and how far the class's logit is below the largest.
/// That is NaN if there is no such class.
#[op(helper)]
fn against_class<T: Float>(x: T, class: PerRow<u64>, row: Row) -> (T, PerRow<T>, PerRow<T>) {
    let largest = row.max(x);
    let (e, gap): (T, T) = if row.position() == class {
        (0.0, largest - x)
    } else {
        ((x - largest).exp(), 0.0)
    };
    let gap = row.sum(gap);
    (e, row.sum(e), if class < row.len() { gap } else { T::NAN })
}

/// The loss of each row of logits: minus the [`log_softmax`](fn@log_softmax) of the class `target`.
///
/// A negative class gives 0 with a zero gradient, whatever the logits. One past the end gives NaN.
#[op]
#[example([0.0, 1.0], 0 => 1.31326169)]
#[example([0.0, 1.0], -100 => 0.0)]
#[domain(target = 0..=1)]
#[backward(x = {
    let (e, others, gap) = against_class(x, target as u64, row);
    let share = dy / (others + (-gap).exp());
    let excess = if row.position() == target as u64 { -others } else { e };
    if target < 0 { 0.0 } else { excess * share }
})]
pub fn cross_entropy<T: Float, I: Int>(x: T, target: PerRow<I>, row: Row) -> PerRow<T> {
    let (_, others, gap) = against_class(x, target as u64, row);
    if target < 0 {
        0.0
    } else {
        gap + (others + (-gap).exp_m1()).ln_1p()
    }
}
