use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row, #[param] steps: u32) -> T {
    let (mut y, mut step) = (x, 0);
    while step < steps {
        y = softmax(y, row);
        step += 1;
    }
    y
}

fn main() {}
