//! Correct but awkward ops, with no attributes to help. Their generated tests are the test.

use opsmith::prelude::*;

macro_rules! awkward {
    ($($name:ident($($arg:ident),*) $body:block)*) => {$(
        #[op]
        fn $name<T: Float>($($arg: T),*) -> T $body
    )*};
}

awkward! {
    kinks(x) { (x.abs() - 1.0).abs().max(0.25) }
    poles(x) { 1.0 / x + 1.0 / (x - 0.5) + x.tan() }
    overflow(x) { (x * x * x * x * x).exp() }
    staircase(x) { (1000.0 * x).floor() / 1000.0 }
    sawtooth(x, y) { x % y }
    ripple(x) { (1e4 * x).sin() }
    saturated(x) { 1.0 + (8.0 * x).tanh() }
    cancelled(x) { (x + 1e6) - 1e6 }
    tiny(x) { 1e-30 * x * x }
    offset(x) { 1e6 + x * x }
    half_defined(x) { x.ln() + x.sqrt() }
    through_single(x) { (x * x) as f32 as T }
    through_half(x) { (x * 3.0) as f16 as T }
    through_brain(x) { (x * 3.0) as bf16 as T }
    sign_of_a_nan(x, y) { T::copysign(1.0, x - y) }
    unused_input(x, _y) { x }
    kink_at_a_tie(x, y) { relu(x - y) + 3.0 * x.min(y) }
    shrunk(x, y) { if x > y { x - y } else if x < -y { x + y } else { 0.0 } }
    slight_kink_at_a_tie(x, y) { x * y + 1e-5 * (x - y).abs() }
    bend_at_a_tie(x, y) { relu(x - y).powi(2) }
    jump_at_a_tie(x, y) { if x < y { x } else { 2.0 * x + 1.0 } }
    pole_at_a_tie(x, y) { 1.0 / (x - y) + (x - y).abs().ln() }
    cusp_at_a_tie(x, y) { (x - y).abs().sqrt() + 1e-9 * (x - y).cbrt() }
    hole_at_a_tie(x, y) { (x.sin() - y.sin()) / (x - y) }
}

#[op]
fn kink_at_a_parameter<T: Float>(x: T, #[param] threshold: T) -> T {
    (x - threshold).abs() + x.max(threshold)
}

/// Its slope is beyond f32 where its value is not.
#[op]
fn steep(x: f32) -> f32 {
    1e38 * (8.0 * x).sin()
}

#[op]
fn single(x: f32, y: f32) -> f32 {
    (x * y).sin() / (x.abs() + y)
}

#[op]
#[reference(|x| 1.0 / x + x.ln(), ulp = 8)]
fn pole_in_the_reference<T: Float>(x: T) -> T {
    1.0 / x + x.ln()
}

/// Finite differences alone would say that its slope is 0.
#[op]
fn straight_through<T: Float>(x: T) -> T {
    x + detach!(x.round() - x)
}

#[op(helper)]
#[grad(x = 2.0 * x)]
fn true_slope_of_a_detached_body<T: Float>(x: T) -> T {
    x * detach!(x)
}

/// Its elements always tie. The kinks cancel, but from three up the shares of the gradient don't add up to the slope.
#[op]
#[example([1.0, -2.0, 3.0] => 0.0)]
fn ends_of_a_tie(x: f64, row: Row) -> PerRow<f64> {
    let level = x - detach!(x);
    row.max(level) + row.min(level)
}

#[op(helper)]
#[backward(x = dy)]
fn quantised_straight_through<T: Float>(x: T, row: Row) -> T {
    let step = row.max(x.abs()) / 7.0;
    x + detach!((x / step).round() * step - x)
}

#[op(helper)]
#[backward(surrogate, x = dy)]
fn above_the_mean<T: Float>(x: T, row: Row) -> T {
    (x > row.mean(x)) as T
}

/// Only `x` goes through the surrogate.
#[op]
fn gated_by_a_surrogate(x: f32, gain: PerRow<f32>, row: Row) -> f32 {
    above_the_mean(x, row) * gain
}

/// One negative element spoils the gradient of the others, but not their values.
#[op(helper)]
#[backward(x = (dy + 0.0 * row.sum(out)) / x)]
fn half_defined_row<T: Float>(x: T, row: Row) -> T {
    x.ln() + 0.0 * row.len() as T
}

#[op]
#[require(row.len() % 4 == 0 && row.len() > 0 && row.len() < 100)]
#[example([1, 2, 4, 8] => [-14, -13, -11, -7])]
fn in_fours(x: i32, row: Row) -> i32 {
    x - row.sum(x)
}

/// It has its callee's requirement, a `while` under a guard, an index, and a `PerRow` that is updated.
#[op]
#[example([1, 2, 4, 8], 1, [0, 1, 2, 3] => ([-6, -4, -1, 4], 0))]
fn halved_in_fours(x: i32, count: &mut PerRow<u8>, row: Row, #[index] index: u64) -> i32 {
    let mut y = in_fours(x, row);
    if *count > 0 {
        let mut largest = row.max(x);
        while largest > 0 {
            largest /= 2;
            y += 2;
        }
        *count -= 1;
    }
    y + index as i32
}

/// It has two outputs, and reductions in a loop.
#[op]
fn twice_centred(x: f32, shift: PerRow<f32>, row: Row) -> (f32, PerRow<f32>) {
    let mut y = x;
    for _ in 0..2 {
        y = (y - row.mean(y * y) * shift).abs();
    }
    (y, row.sum(y))
}
