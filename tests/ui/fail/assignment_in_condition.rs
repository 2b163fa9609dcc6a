use opsmith::prelude::*;

#[op]
fn f(x: u32) -> u32 {
    let mut n: u32 = 0;
    while { n += 1; n < x } {}
    n
}

fn main() {}
