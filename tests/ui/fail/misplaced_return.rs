use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    1.0 + if x > 0.0 { return x } else { x }
}

fn main() {}
