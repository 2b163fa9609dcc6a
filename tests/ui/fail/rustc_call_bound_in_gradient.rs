use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    left_shift(x, x) + x
}

fn main() {}
