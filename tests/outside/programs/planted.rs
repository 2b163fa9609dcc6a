//! Ops with one mistake each, which their generated tests must catch.

use smith::prelude::*;

#[op(crate = smith)]
#[example(2.0 => 4.001)]
pub fn wrong_example<T: Float>(x: T) -> T {
    x * x
}

#[op(crate = smith)]
#[no_grad]
#[short_body(x * x * 1.001)]
pub fn wrong_when_short<T: Float>(x: T) -> T {
    x * x
}

#[op(crate = smith)]
#[grad(x = if x > 0.0 { 1.0 } else { -alpha })]
pub fn wrong_slope<T: Float>(x: T, #[param] alpha: T) -> T {
    if x > 0.0 { x } else { alpha * x }
}

#[op(helper, crate = smith)]
#[grad(x = 1.001 * out)]
pub fn slightly_wrong_slope<T: Float>(x: T) -> T {
    x.exp()
}

#[op(helper, crate = smith)]
#[grad(x = 1.0)]
pub fn wrong_at_one_end<T: Float>(x: T) -> T {
    x.min(3.0)
}

#[op(helper, crate = smith)]
#[grad(x = x)]
pub fn wrong_single_slope(x: f32) -> f32 {
    x * x
}

#[op(helper, crate = smith)]
#[grad(x = x.sqrt() * x.sqrt())]
pub fn nan_slope<T: Float>(x: T) -> T {
    0.5 * x * x
}

#[op(helper, crate = smith)]
#[grad(x = 1.0)]
pub fn nowhere_finite<T: Float>(x: T) -> T {
    (x - 1e6).sqrt()
}

/// Finite differences can confirm it only at a few points.
#[op(helper, crate = smith)]
#[grad(x = (1.25 - x) / out)]
pub fn seldom_finite<T: Float>(x: T) -> T {
    (0.0009 - (x - 1.25).powi(2)).sqrt()
}

/// The kinks cancel, but their slopes at the tie don't.
#[op(crate = smith)]
#[domain(x = -3.0..3.0, t = -2.0..2.0)]
pub fn wrong_at_a_tie<T: Float>(x: T, t: T) -> T {
    relu(x - t) + t + (-(x - t).abs()).exp().ln_1p()
}

#[op(crate = smith)]
#[domain(x = -3.0..3.0, t = -2.0..2.0)]
pub fn wrong_at_a_parameter<T: Float>(x: T, #[param] t: T) -> T {
    wrong_at_a_tie(x, t)
}

/// The slope overflows where the value doesn't.
#[op(crate = smith)]
#[domain(x = -0.001..0.001)]
#[grad(x = (1.0 + 0.0 * x) * 1e155 * 1e155 * 1e-155 * 1e-155)]
pub fn overflowing_slope(x: f64) -> f64 {
    x * 1e155 * 1e155 * 1e-155 * 1e-155
}

#[op(helper, crate = smith)]
#[grad(x = if x > 0.0 { 1.0 } else { T::NAN })]
pub fn nan_where_flat<T: Float>(x: T) -> T {
    relu(x)
}

#[op(helper, crate = smith)]
#[reference(f64::sin, ulp = 1)]
pub fn wrong_reference<T: Float>(x: T) -> T {
    x.sin() * 1.000001
}

#[op(helper, crate = smith)]
#[example([1.0, 3.0], 2.0 => [0.5, 1.6])]
pub fn wrong_row_example<T: Float>(x: T, total: PerRow<T>, row: Row) -> T {
    x / row.sum(x) * total
}

/// It is right for an element's own output, and leaves out the others'.
#[op(helper, crate = smith)]
#[backward(x = dy * out * (1.0 - out))]
pub fn wrong_row_rule<T: Float>(x: T, row: Row) -> T {
    softmax(x, row)
}

#[op(helper, crate = smith)]
#[backward(scale = row.mean(dy * x))]
pub fn wrong_for_a_row<T: Float>(x: T, scale: PerRow<T>, row: Row) -> T {
    (x - detach!(row.max(x)) * 0.0) * scale
}

#[op(helper, crate = smith)]
#[backward(x = 2.0 * x)]
pub fn backward_without_dy<T: Float>(x: T, row: Row) -> PerRow<T> {
    row.sum(x * x)
}

#[op(crate = smith)]
#[no_grad]
pub fn total(x: f32, row: Row) -> PerRow<f32> {
    row.sum(x)
}

#[op(crate = smith)]
#[no_grad]
pub fn total_in_f64(x: f32, row: Row) -> PerRow<f32> {
    row.sum(x as f64) as f32
}

/// The two differ only in their rounding.
#[test]
fn a_wrong_row_kernel() {
    use smith::__private::{Anchor, form::Value, testing};
    let plain = testing::Evaluator::of_rows::<<Anchor as total>::__Op, Value, ()>();
    testing::check_calls::<<Anchor as total_in_f64>::__Op, Value, ()>(plain, &[]);
}

#[op(crate = smith)]
#[no_grad]
pub fn plus_one<T: Float>(x: T) -> T {
    x + 1.0
}

#[op(crate = smith)]
#[no_grad]
pub fn plus_two<T: Float>(x: T) -> T {
    x + 2.0
}

/// Runs the test of `plus_one` with the loops of `plus_two` in place of its own.
#[test]
fn a_wrong_cpu_kernel() {
    use smith::__private::{Anchor, OneType, form::Value, testing};
    let scalar = testing::Evaluator::of::<<Anchor as plus_one>::__Op, Value, OneType<f32>>();
    testing::check_calls::<<Anchor as plus_two>::__Op, Value, OneType<f32>>(scalar, &[]);
}
