use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, n: i32) -> T {
    leaky_relu(x, n) * x
}

fn main() {}
