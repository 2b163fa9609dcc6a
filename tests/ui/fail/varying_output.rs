use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> PerRow<T> {
    x - row.mean(x)
}

fn main() {}
