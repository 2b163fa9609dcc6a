use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    rms_norm(x, x > 0.0, row, 1e-6)
}

fn main() {}
