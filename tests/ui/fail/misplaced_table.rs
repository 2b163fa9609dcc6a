use opsmith::prelude::*;

#[op]
fn decode(code: u8, #[param] book: Option<&[f32]>) -> f32 {
    code as f32
}

fn main() {}
