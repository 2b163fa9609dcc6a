use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let [a, b] = [x, x];
    a + b
}

fn main() {}
