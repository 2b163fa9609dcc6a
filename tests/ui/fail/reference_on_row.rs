use opsmith::prelude::*;

#[op]
#[reference(|x| x, ulp = 1)]
fn f<T: Float>(x: T, row: Row) -> PerRow<T> {
    row.sum(x)
}

fn main() {}
