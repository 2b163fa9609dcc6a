use opsmith::prelude::*;

#[op]
fn f(x: u8) -> u8 {
    x + 256
}

fn main() {}
