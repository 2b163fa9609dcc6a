use opsmith::prelude::*;

#[op]
fn f<T: Num>(x: T) -> T {
    0.5 * x
}

fn main() {}
