use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, name: String) -> T {
    x
}

fn main() {}
