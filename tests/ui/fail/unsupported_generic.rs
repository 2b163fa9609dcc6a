use opsmith::prelude::*;

#[op]
fn f<T: Float, const N: usize>(x: T) -> T {
    x
}

fn main() {}
