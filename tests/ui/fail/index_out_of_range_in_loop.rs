use opsmith::prelude::*;

const TABLE: [f32; 4] = [1.0; 4];

#[op]
fn f(mut x: f32) -> f32 {
    for i in 0..=TABLE.len() {
        x += TABLE[i];
    }
    x
}

fn main() {}
