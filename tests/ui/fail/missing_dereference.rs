use opsmith::prelude::*;

#[op]
fn f<T: Float>(w: &mut T, x: T) {
    *w = w + x;
}

fn main() {}
