use opsmith::prelude::*;

#[op]
#[require(x > 0.0)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
