//! Random numbers from the element's index, so that the gradient has the same mask and none is
//! stored. `cargo run --example dropout`

use opsmith::prelude::*;

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The first word of Philox4x32-10, for a counter of 128 bits.
#[op(helper)]
pub fn philox(key: u64, low: u64, high: u64) -> u32 {
    let (mut k0, mut k1) = (key as u32, (key >> 32) as u32);
    let mut c = [
        low as u32,
        (low >> 32) as u32,
        high as u32,
        (high >> 32) as u32,
    ];
    for _ in 0..10 {
        let (p0, p1) = (c[0] as u64 * MULTIPLIERS[0], c[2] as u64 * MULTIPLIERS[1]);
        c = [
            (p1 >> 32) as u32 ^ c[1] ^ k0,
            p1 as u32,
            (p0 >> 32) as u32 ^ c[3] ^ k1,
            p0 as u32,
        ];
        (k0, k1) = (k0 + KEY_STEPS[0], k1 + KEY_STEPS[1]);
    }
    c[0]
}

/// Zeroes each element with probability `p`, and scales up the rest to keep the mean.
#[op]
#[require(0.0 <= p && p < 1.0)]
pub fn dropout<T: Float>(x: T, #[param] p: T, #[param] seed: u64, #[index] position: u64) -> T {
    let draw = (philox(seed, position, 0) >> 8) as T / 16_777_216.0;
    if draw >= p { x / (1.0 - p) } else { 0.0 }
}

fn main() -> opsmith::Result<()> {
    let x = Tensor::from_vec((1..=10).map(|i| i as f32).collect(), [10])?;
    println!("forward  {}", x.dropout(0.5, 7)?);
    println!("backward {}", x.dropout_backward(0.5, 7, 1.0)?);
    Ok(())
}
