use opsmith::prelude::*;

#[op]
#[grad(y = 1.0)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
