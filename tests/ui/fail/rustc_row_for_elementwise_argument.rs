use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    maximum(x, row)
}

fn main() {}
