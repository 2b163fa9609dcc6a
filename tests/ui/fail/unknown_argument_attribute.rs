use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, #[parameter] a: T) -> T {
    x * a
}

fn main() {}
