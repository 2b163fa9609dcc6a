use opsmith::prelude::*;

#[op(helper)]
fn centred<T: Float>(x: T, row: Row, #[param] is_wanted: bool) -> T {
    if is_wanted { x - row.mean(x) } else { x }
}

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    centred(x, row, x > 0.0)
}

fn main() {}
