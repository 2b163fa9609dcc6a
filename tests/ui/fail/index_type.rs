use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, #[index] i: u32) -> T {
    x
}

fn main() {}
