use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    x.softmax(row)
}

fn main() {}
