use opsmith::prelude::*;

#[op(helper)]
fn weighed(pair: (f32, f32), by: f32) -> f32 {
    pair.0 * by + pair.1
}

#[op]
fn f(x: f32, row: Row) -> f32 {
    let pair = sincos(x);
    weighed(pair, row.sum(weighed(pair, x)))
}

fn main() {}
