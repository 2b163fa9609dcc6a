use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    match T {
        f32 => x,
    }
}

fn main() {}
