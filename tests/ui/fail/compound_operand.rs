use opsmith::prelude::*;

#[op]
fn f(z: (f32, f32)) -> f32 {
    z.0 * z.1
}

fn main() {}
