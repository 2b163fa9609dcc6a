use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    [x, -x].iter().filter(|v| **v > 0.0).sum()
}

fn main() {}
