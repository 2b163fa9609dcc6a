use opsmith::prelude::*;

#[op(helper)]
#[require(a > 0.0)]
fn f<T: Float>(x: T, #[param] a: T) -> T {
    x * a
}

fn main() {}
