use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    n.reverse_bits()
}

fn main() {}
