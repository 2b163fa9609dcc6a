use opsmith::prelude::*;

fn halve(x: f32) -> f32 {
    x / 2.0
}

#[op]
fn f(x: f32) -> f32 {
    let y = halve(x);
    halve(y) * y
}

fn main() {}
