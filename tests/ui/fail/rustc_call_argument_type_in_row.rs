use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    let y = maximum(x, x > 0.0);
    y / row.sum(y)
}

fn main() {}
