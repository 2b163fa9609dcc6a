use opsmith::prelude::*;

const STEPS: u32 = 10_001;

#[op]
fn f<T: Float>(x: T) -> T {
    let mut y = x;
    for _ in 0..STEPS {
        y *= x;
    }
    y
}

fn main() {}
