use opsmith::prelude::*;

#[op]
fn f(mut x: f32) -> f32 {
    *x = 1.0;
    x
}

fn main() {}
