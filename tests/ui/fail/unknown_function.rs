use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    T::one() - x
}

fn main() {}
