use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let y = x;
    y += 1.0;
    y
}

fn main() {}
