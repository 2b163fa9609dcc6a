use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    let mut pair = sincos(x);
    pair.0 += 1.0;
    pair.2
}

fn main() {}
