use opsmith::prelude::*;

#[op]
fn f(x: bf16) -> u16 {
    x.to_bits() as u16
}

fn main() {}
