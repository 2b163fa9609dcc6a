use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let twice = |y| y + y;
    twice(x)
}

fn main() {}
