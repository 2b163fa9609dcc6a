use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x.mul_add(x)
}

fn main() {}
