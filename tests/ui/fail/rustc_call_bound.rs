use opsmith::prelude::*;

#[op]
fn f(n: i32) -> i32 {
    sin(n) + 1
}

fn main() {}
