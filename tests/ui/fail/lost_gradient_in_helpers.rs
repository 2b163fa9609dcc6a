use opsmith::prelude::*;

#[op(helper)]
fn split<T: Float>(x: T) -> T::Bits {
    x.to_bits()
}

#[op(helper)]
fn join<T: Float>(bits: T::Bits) -> T {
    T::from_bits(bits)
}

#[op]
fn f<T: Float>(x: T) -> T {
    join::<T>(split(x))
}

fn main() {}
