use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    exp(x, row)
}

fn main() {}
