use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    let all = row;
    x / all.sum(x)
}

fn main() {}
