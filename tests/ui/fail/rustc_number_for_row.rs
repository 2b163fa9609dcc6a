use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    softmax(x, -1) / row.sum(x)
}

fn main() {}
