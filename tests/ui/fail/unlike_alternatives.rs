use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    match (n, n / 2) {
        (0, a) | (b, 0) => a,
        _ => 0,
    }
}

fn main() {}
