use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    match n {
        0..100 => 1,
        101.. => 2,
    }
}

fn main() {}
