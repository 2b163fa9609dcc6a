use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let mut y = x;
    for _ in 0..10_001 {
        y *= x;
    }
    y
}

fn main() {}
