//! A new user's first program. Scripts add ops at the two marks.

use opsmith::prelude::*;

#[op]
#[example(1.0, 0.5 => 1.4596977)]
pub fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

// MORE OPS

fn main() -> opsmith::Result<()> {
    let x = Tensor::from_vec(vec![1.0_f32; 131], [131])?;
    let y = x.snake(0.5)?.to_vec()?[130];
    let dx = x.snake_backward(0.5, 1.0)?.0.to_vec()?[130];
    // 1 + 2 sin(0.5)^2, and 1 + sin(1).
    assert!((y - 1.459_697_7).abs() < 1e-6 && (dx - 1.841_471).abs() < 1e-6);
    // MORE CALLS
    println!("snake works, with {}", Cpu::instruction_set()?);
    Ok(())
}
