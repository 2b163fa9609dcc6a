use opsmith::prelude::*;

type Pair = (f32, f32);

#[op(helper)]
fn scaled(x: f32, by: Pair) -> f32 {
    x * by.0
}

#[op]
fn f(x: f32) -> f32 {
    scaled(x, (1.0, 2.0))
}

fn main() {}
