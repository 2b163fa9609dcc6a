use opsmith::prelude::*;

#[op]
fn f(n: u8) -> u8 {
    let Some(less) = n.checked_sub(1) else { 0 };
    less
}

fn main() {}
