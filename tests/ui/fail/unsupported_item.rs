use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T) -> T {
    fn half(x: f32) -> f32 {
        x / 2.0
    }
    x
}

fn main() {}
