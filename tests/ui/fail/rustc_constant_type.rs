use opsmith::prelude::*;

const SCALE: f32 = 0.5;

#[op]
fn f<T: Float>(x: T) -> T {
    x * SCALE
}

fn main() {}
