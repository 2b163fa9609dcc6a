use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    if x { 1.0 } else { 0.0 }
}

fn main() {}
