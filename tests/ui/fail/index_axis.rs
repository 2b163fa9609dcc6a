use opsmith::prelude::*;

#[op]
fn ramp(x: f32, #[index(last)] column: u64) -> f32 {
    x * column as f32
}

fn main() {}
