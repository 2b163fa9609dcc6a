use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    x.relu()
}

fn main() {}
