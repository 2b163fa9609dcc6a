use opsmith::prelude::*;

#[op]
async fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
