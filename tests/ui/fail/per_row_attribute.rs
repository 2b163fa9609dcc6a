use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row, #[param] scale: PerRow<T>) -> T {
    scale * x / row.sum(x)
}

fn main() {}
