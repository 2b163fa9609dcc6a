use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, n: u32) -> T {
    let mut y = x;
    for _ in 0..n {
        y *= x;
    }
    y
}

fn main() {}
