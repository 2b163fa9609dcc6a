use opsmith::prelude::*;

#[op]
fn f(x: f32) -> f32 {
    let mut y = x;
    loop {
        y *= 0.5;
    }
}

fn main() {}
