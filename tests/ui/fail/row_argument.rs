use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row, column: Row) -> T {
    x / row.sum(x)
}

fn main() {}
