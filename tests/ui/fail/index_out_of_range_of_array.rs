use opsmith::prelude::*;

#[op(helper)]
fn f(x: f32) -> f32 {
    let (mut items, mut next) = ([x; 3], 0);
    while next < 3 {
        items[next + 1] += x;
        next += 1;
    }
    items[2]
}

fn main() {}
