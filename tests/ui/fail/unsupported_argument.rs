use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, ref y: T) -> T {
    x
}

fn main() {}
