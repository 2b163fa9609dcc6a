//! Generated code raises no lint.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, unused, rust_2018_idioms, unused_qualifications, unused_results)]
#![deny(trivial_casts, trivial_numeric_casts, missing_debug_implementations, unreachable_pub)]

use opsmith::{Float, Tensor, bf16, op};

const TAPS: [f64; 2] = [0.5, 0.25];

#[op(helper)]
fn filter<T: Float>(x: T) -> (T, bool) {
    (polynomial!(x, TAPS), x > 0.0)
}

#[op(helper)]
#[example([1.0, 2.0], Some(1) => [2.0, 2.0])]
fn picked<T: Float>(pair: [T; 2], at: Option<usize>) -> [T; 2] {
    at.map_or(pair, |at| [pair[at]; 2])
}

/// Has compounds, and what is written around them.
#[op]
pub fn natural(x: f32, #[param] at: Option<usize>) -> f32 {
    picked([x, 1.0], at).iter().sum()
}

/// Uses most of the language.
#[op]
#[require(gain > 0.0)]
#[example(1.0, 0.0, 2.0, 0 => (1.5, 1.0))]
pub fn everything<T: Float>(x: T, total: &mut T, #[param] gain: T, #[index] i: u64) -> T {
    let (mut y, positive) = filter(x);
    *total += x;
    if rare!(!positive) {
        return 0.0;
    }
    while y > 8.0 {
        y /= 2.0;
    }
    (gain * y) as bf16 as T + i as T
}

fn main() -> opsmith::Result<()> {
    let mut total = Tensor::scalar(0.0_f32);
    assert_eq!(Tensor::scalar(1.0_f32).everything(&mut total, 2.0)?.to_vec()?, [1.5]);
    Ok(())
}
