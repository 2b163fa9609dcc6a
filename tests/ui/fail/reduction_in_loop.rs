use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    let mut y = x;
    while y > 1.0 {
        y /= row.sum(y);
    }
    y
}

fn main() {}
