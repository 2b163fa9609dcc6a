use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    x * match T {
        f32 => 1.0,
        f64 => 2.0,
    }
}

fn main() {}
