use opsmith::prelude::*;

fn main() {
    let _ = Tensor::scalar(1_i32).relu_grad();
}
