use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, row: Row) -> T {
    let (mut powers, mut total) = ([x; 33], x);
    for i in 1..33 {
        powers[i] = powers[i - 1] * x;
    }
    let scale = row.sum(powers[32]);
    for i in 0..33 {
        total += powers[i] * scale;
    }
    total
}

fn main() {}
