use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    x * argmax(x, row)
}

fn main() {}
