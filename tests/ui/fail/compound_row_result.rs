use opsmith::prelude::*;

#[op(helper)]
fn f(x: f32, row: Row) -> [f32; 2] {
    [row.sum(x), x]
}

fn main() {}
