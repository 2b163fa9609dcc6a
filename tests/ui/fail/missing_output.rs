use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) {
    x;
}

fn main() {}
