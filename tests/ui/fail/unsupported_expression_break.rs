use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let mut y = x;
    for _ in 0..4 {
        if y > 1.0 {
            break;
        }
        y += y;
    }
    y
}

fn main() {}
