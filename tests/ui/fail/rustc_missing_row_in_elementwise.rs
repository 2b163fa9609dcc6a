use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    softmax(x)
}

fn main() {}
