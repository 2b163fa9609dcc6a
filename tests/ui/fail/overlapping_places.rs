use opsmith::prelude::*;

#[op(helper)]
fn swap(a: &mut f32, b: &mut f32) {
    (*a, *b) = (*b, *a);
}

#[op]
fn f(mut x: f32) -> f32 {
    swap(&mut x, &mut x);
    x
}

fn main() {}
