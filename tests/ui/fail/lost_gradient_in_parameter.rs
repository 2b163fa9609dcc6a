use opsmith::prelude::*;

#[op]
fn nudge<T: Float>(x: T, #[param] step: T) -> T {
    x * T::from_bits(step.to_bits() + 1)
}

#[op]
fn f<T: Float>(x: T) -> T {
    nudge(1.0, x)
}

fn main() {}
