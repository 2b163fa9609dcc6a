use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, #[param] a: &mut T) -> T {
    x
}

fn main() {}
