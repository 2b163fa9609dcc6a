use opsmith::prelude::*;

#[op]
#[require(book[0] > 0.0)]
fn decode(code: u8, #[param] book: &[f32]) -> f32 {
    book[code]
}

fn main() {}
