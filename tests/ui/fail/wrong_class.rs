use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x << 1
}

fn main() {}
