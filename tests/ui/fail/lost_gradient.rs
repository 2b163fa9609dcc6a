use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    let doubled = x + x;
    T::from_bits(doubled.to_bits() + 1)
}

fn main() {}
