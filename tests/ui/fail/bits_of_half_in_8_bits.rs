use opsmith::F8E4M3;
use opsmith::prelude::*;

#[op]
fn f(x: F8E4M3) -> u8 {
    x.to_bits() as u8
}

fn main() {}
