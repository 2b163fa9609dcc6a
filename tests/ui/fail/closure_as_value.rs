use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    let double = |v: f32| 2.0 * v;
    relu(double)
}

fn main() {}
