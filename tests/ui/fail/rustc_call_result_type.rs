use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x * is_nan(x)
}

fn main() {}
