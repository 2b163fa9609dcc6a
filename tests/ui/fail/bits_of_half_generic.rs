use opsmith::prelude::*;

#[op]
fn f<T: Float>(bits: u16) -> T {
    T::from_bits(bits)
}

fn main() {}
