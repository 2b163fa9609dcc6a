use opsmith::prelude::*;

#[op]
fn f<T: Float>(x: T, n: i32) -> T {
    let y = x * x;
    let z = y * n;
    z + x
}

fn main() {
    // The op is still there, so its uses add no errors.
    let _ = Tensor::scalar(f(1.0_f32, 2)).f_backward(2, 1.0);
}
