use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    swish(x) * x
}

fn main() {}
