use opsmith::prelude::*;

#[op]
#[example([1.0, 3.0] => [4.0, 4.0])]
fn f<T: Float>(x: T, row: Row) -> PerRow<T> {
    row.sum(x)
}

fn main() {}
