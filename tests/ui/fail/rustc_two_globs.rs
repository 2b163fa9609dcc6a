use mine::*;
use opsmith::prelude::*;

mod mine {
    #[opsmith::op]
    pub fn gelu(x: f32) -> f32 {
        x
    }
}

fn main() {
    let _ = Tensor::scalar(1.0_f32).gelu();
}
