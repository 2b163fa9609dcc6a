use opsmith::prelude::*;

#[op(helper)]
#[grad(z = (z.1, z.0))]
fn f(z: (f32, f32)) -> f32 {
    z.0 * z.1
}

fn main() {}
