//! Prints what each device makes of the environment.

use opsmith::prelude::*;

fn show(device: &str, result: opsmith::Result<String>) {
    println!("{device}: {}", result.unwrap_or_else(|error| error.to_string()));
}

fn main() {
    let x = Tensor::from_vec(vec![2.0_f32], [1]).unwrap();
    show("cpu", x.relu().and_then(|_| Cpu::instruction_set()).map(String::from));
    #[cfg(feature = "cuda")]
    show("cuda", opsmith::Cuda::new(0).and_then(|cuda| Ok(format!("{:?}", x.to_device(&cuda)?.relu()?.to_vec()?))));
}
