use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    leaky_relu(x) * x
}

fn main() {}
