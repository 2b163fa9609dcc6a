use opsmith::{Float, op};

#[op]
fn f<T: Float>(x: T) -> T {
    relu(x) * x
}

fn main() {}
