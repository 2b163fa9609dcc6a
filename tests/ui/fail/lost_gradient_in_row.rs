use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    let y = T::from_bits(x.to_bits() + 1);
    y / row.sum(y)
}

fn main() {}
