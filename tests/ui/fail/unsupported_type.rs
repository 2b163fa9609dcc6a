use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, n: usize) -> T {
    x
}

fn main() {}
