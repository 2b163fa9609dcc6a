use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let pair = (x, x);
    pair.2
}

fn main() {}
