use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, class: i64, row: Row) -> PerRow<T> {
    cross_entropy(x, class, row)
}

fn main() {}
