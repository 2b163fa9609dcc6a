use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    match T {
        f16 => x,
        _ => -x,
    }
}

fn main() {}
