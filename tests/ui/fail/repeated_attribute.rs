use opsmith::prelude::*;

#[op]
#[grad(x = 1.0)]
#[grad(x = 2.0)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
