use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    row.sum(x) / row.len()
}

fn main() {}
