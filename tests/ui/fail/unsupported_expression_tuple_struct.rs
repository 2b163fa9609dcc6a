use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    Pair(x, x).0
}

fn main() {}
