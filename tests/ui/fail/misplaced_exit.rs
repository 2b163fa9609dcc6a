use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    1.0 + if x < 0.0 { return 0.0 } else { x }
}

fn main() {}
