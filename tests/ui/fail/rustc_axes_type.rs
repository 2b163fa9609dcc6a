use opsmith::prelude::*;

fn main() {
    let x = Tensor::scalar(1.0_f32);
    let _ = x.softmax(0.5);
}
