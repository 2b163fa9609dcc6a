//! Ops that use every primitive between them.

use opsmith::prelude::*;
use opsmith::{F8E4M3, F8E5M2};

#[op]
pub fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

#[op]
#[no_grad]
pub fn floats(x: f32, y: f32) -> (f32, f32, f32, f32, f32, f32, f32, f32, f32, f32) {
    (x.exp(), x.ln(), x.tan(), gelu(x), x.sqrt(), x.floor(), x.ceil(), x % y, x.round_ties_even(), x.powf(y))
}

#[op]
pub fn integers<T: Int>(a: T, b: T, #[param] flag: bool) -> (T, T, T, T, T, T, bool) {
    (a * b - a, -a / b, a << b, a >> b, !a ^ (a | b & 5), a + b, !flag | (a <= b))
}

#[op]
#[no_grad]
pub fn casts(x: f32, n: i64) -> (i8, u16, i32, u32, i64, u64, f32, f32, f32, f32, f32) {
    let halves = (n as f16, n as u64 as bf16, x as f16, x as bf16);
    (x as i8, x as u16, x as i32, x as u32, x as i64, x as u64, n as f32, halves.0, halves.1, halves.2, halves.3)
}

#[op]
#[no_grad]
pub fn float8s(a: F8E4M3, b: F8E5M2, x: f32, n: i64) -> (F8E4M3, F8E5M2, f32, f32, f32, f32) {
    ((a * x) as F8E4M3, (b * x) as F8E5M2, a, b, n as F8E4M3, x as F8E5M2)
}
