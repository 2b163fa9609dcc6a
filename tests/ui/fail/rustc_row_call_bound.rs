use opsmith::prelude::*;

#[op]
fn f<T: Num>(x: T, row: Row) -> T {
    softmax(x, row)
}

fn main() {}
