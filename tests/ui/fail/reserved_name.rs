use opsmith::prelude::*;

#[op]
fn flip<T: Float>(x: T) -> T {
    x
}

fn main() {}
