use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, scale: PerRow<T>) -> T {
    x * scale
}

fn main() {}
