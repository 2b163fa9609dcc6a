use opsmith::prelude::*;

#[op]
#[grad(n = x)]
fn f<T: Float>(x: T, n: i32) -> T {
    x * n as T
}

fn main() {}
