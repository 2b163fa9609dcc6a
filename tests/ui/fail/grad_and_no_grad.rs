use opsmith::prelude::*;

#[op]
#[no_grad]
#[grad(x = 1.0)]
fn f<T: Float>(x: T) -> T {
    x
}

fn main() {}
