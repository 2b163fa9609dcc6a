use opsmith::prelude::*;

#[op]
#[no_grad]
fn noise<T: Float>(x: T) -> T {
    x * 0.5
}

#[op]
fn f<T: Float>(x: T, y: T) -> T {
    x.sin() + noise(y)
}

fn main() {}
