use opsmith::prelude::*;

fn main() {
    let mut x = Tensor::scalar(1.0_f32);
    let _ = x.relu_into(&mut x);
}
