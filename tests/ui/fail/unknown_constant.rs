use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x * T::PI
}

fn main() {}
