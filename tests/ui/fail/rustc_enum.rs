use opsmith::prelude::*;

#[derive(Clone, Copy)]
enum Mode {
    Fast,
}

#[op]
fn f(n: u8) -> u8 {
    if n == Mode::Fast { 1 } else { 0 }
}

fn main() {}
