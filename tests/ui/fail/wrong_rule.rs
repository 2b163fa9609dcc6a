use opsmith::prelude::*;

#[op]
#[grad(x = 1.0)]
fn f<T: Float>(x: T, row: Row) -> T {
    x - row.mean(x)
}

fn main() {}
