use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let y;
    y = x;
    y
}

fn main() {}
