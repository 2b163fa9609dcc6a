use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    println!("{x}");
    x
}

fn main() {}
