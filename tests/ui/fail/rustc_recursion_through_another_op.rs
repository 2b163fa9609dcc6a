use opsmith::prelude::*;

#[op]
fn ping(x: f32) -> f32 {
    pong(x)
}

#[op]
fn pong(x: f32) -> f32 {
    ping(x)
}

fn main() {}
