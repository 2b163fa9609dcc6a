use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    n.checked_add(1).unwrap()
}

fn main() {}
