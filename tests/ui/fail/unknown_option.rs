use opsmith::prelude::*;

#[op(fast)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
