use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let name = "x";
    x
}

fn main() {}
