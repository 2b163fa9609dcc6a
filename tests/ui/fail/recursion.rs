use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    if x > 1.0 { f(x / 2.0) } else { x }
}

fn main() {}
