use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let ratio = 1.0 / 3.0;
    x * ratio as T
}

fn main() {}
