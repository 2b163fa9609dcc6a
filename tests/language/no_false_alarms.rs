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
