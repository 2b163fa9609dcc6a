use opsmith::prelude::*;

#[op]
#[example([1.0, 3.0] => [0.25, 0.75, 0.0])]
fn f<T: Float>(x: T, row: Row) -> T {
    x / row.sum(x)
}

fn main() {}
