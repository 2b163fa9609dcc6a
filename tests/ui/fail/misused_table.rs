use opsmith::prelude::*;

#[op]
fn decode(code: u8, #[param] a: &[f32], #[param] b: &[f32]) -> f32 {
    if a == b { a[code] } else { b[code] }
}

fn main() {}
