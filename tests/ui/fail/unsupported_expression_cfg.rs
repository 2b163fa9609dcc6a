use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    #[cfg(windows)]
    let x = -x;
    x
}

fn main() {}
