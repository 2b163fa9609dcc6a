use opsmith::prelude::*;

#[op]
fn f(n: u32) -> u32 {
    match n {
        0 => 1,
        _ => n,
    }
}

fn main() {}
