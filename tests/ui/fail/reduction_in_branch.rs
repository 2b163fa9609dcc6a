use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    if x > 0.0 { x / row.sum(x) } else { 0.0 }
}

fn main() {}
