use opsmith::prelude::*;

fn gelu<T: Float>(x: T) -> T {
    x
}

#[op]
fn f<T: Float>(x: T) -> T {
    gelu(x)
}

fn main() {}
