use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    match n {
        Mode::Fast(speed) => speed,
        _ => 0,
    }
}

fn main() {}
