use opsmith::prelude::*;

#[op]
fn f<T: Float>(#[param] a: T, x: T) -> T {
    a * x
}

fn main() {}
