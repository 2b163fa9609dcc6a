use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    let z = Complex { re: x, im: x };
    z.re
}

fn main() {}
