use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    sincos(x) * x
}

fn main() {}
