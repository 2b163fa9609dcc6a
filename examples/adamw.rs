//! An optimiser step: three tensors updated in place, in one pass. `cargo run --example adamw`

use opsmith::prelude::*;

/// One step of AdamW, numbered from 1. `m` and `v` are moving averages of the gradient and its square.
#[op]
#[require(step >= 1)]
#[domain(v = 0.0..=4.0, beta1 = 0.5..1.0, beta2 = 0.9..1.0, eps = 1e-8..=1e-3, step = 1..=100)]
pub fn adamw<T: Float>(
    w: &mut T,
    m: &mut T,
    v: &mut T,
    g: T,
    #[param] lr: T,
    #[param] beta1: T,
    #[param] beta2: T,
    #[param] eps: T,
    #[param] decay: T,
    #[param] step: u32,
    #[param] grad_scale: T,
) {
    let g = g * grad_scale;
    *m = beta1 * *m + (1.0 - beta1) * g;
    *v = beta2 * *v + (1.0 - beta2) * g * g;
    let mean = *m / (1.0 - beta1.powi(step));
    let variance = *v / (1.0 - beta2.powi(step));
    *w = *w * (1.0 - lr * decay) - lr * mean / (variance.sqrt() + eps);
}

fn main() -> opsmith::Result<()> {
    let target = Tensor::from_vec(vec![1.0_f32, -2.0, 3.0], [3])?;
    let (mut w, mut m, mut v) = (
        Tensor::<f32>::zeros([3])?,
        Tensor::zeros([3])?,
        Tensor::zeros([3])?,
    );
    for step in 1..=300 {
        let g = w.sub(&target)?;
        w.adamw(&mut m, &mut v, &g, 0.1, 0.9, 0.999, 1e-8, 0.0, step, 1.0)?;
    }
    println!("least squares toward {target} reached {w:.4}");
    Ok(())
}
