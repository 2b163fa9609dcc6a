use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, running: &mut PerRow<T>, row: Row) -> T {
    *running = 0.9 * *running + 0.1 * x;
    x - row.mean(x)
}

fn main() {}
