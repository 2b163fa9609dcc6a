use opsmith::prelude::*;

#[op]
#[short_body(x * x)]
fn f(x: f32) -> f32 {
    x * x
}

fn main() {}
