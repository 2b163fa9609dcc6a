use opsmith::prelude::*;

#[op]
#[example(1.0, 2.0 => 1.0)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
