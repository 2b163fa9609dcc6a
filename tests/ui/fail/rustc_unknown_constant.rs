use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x * SCALE
}

fn main() {}
