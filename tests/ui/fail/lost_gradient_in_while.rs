use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let mut y = x;
    while y > 1.0 {
        y /= 2.0;
    }
    y
}

fn main() {}
