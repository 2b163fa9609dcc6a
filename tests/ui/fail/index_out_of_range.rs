use opsmith::prelude::*;

const TABLE: [f32; 4] = [1.0; 4];

#[op]
fn f(x: f32) -> f32 {
    if x > 0.0 { TABLE[7] } else { x }
}

fn main() {}
