use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    softmax(x) / row.sum(x)
}

fn main() {}
