use opsmith::prelude::*;

#[op]
fn f<T: Float + Copy>(x: T) -> T {
    x
}

fn main() {}
