use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x + x = x;
    x
}

fn main() {}
