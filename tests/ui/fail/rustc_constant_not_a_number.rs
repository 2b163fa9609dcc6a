use opsmith::prelude::*;

const NAME: &str = "x";

#[op]
fn f<T: Float>(x: T) -> T {
    x * NAME
}

fn main() {}
