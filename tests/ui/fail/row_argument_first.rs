use opsmith::prelude::*;

#[op]
fn f<T: Float>(row: Row, x: T) -> T {
    x / row.sum(x)
}

fn main() {}
