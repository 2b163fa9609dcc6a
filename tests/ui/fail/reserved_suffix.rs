use opsmith::prelude::*;

#[op]
fn swish_grad<T: Float>(x: T) -> T {
    x
}

fn main() {}
