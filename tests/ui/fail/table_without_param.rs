use opsmith::prelude::*;

#[op]
fn decode(code: u8, book: &[f32]) -> f32 {
    book[code]
}

fn main() {}
