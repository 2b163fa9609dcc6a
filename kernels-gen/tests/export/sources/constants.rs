//! Each kind of constant expression.

use opsmith::prelude::*;
use std::f64::consts::{self, LN_2};

pub const STEPS: usize = SERIES.len() - 1;
const SERIES: &[f64] = &[1.0, -THIRD, consts::PI / LN_2];
const THIRD: f64 = 1.0 / 3.0;
// Each step rounds to f32, so this is not the f64 result rounded.
const SINGLE: f32 = (1.0 + 1e-8 - 0.999) + 16_777_217.0 % 5.0 + core::f32::consts::E.recip();
const LIMITS: [f32; 5] = [f32::MAX, -f32::MIN_POSITIVE / 4.0, f32::from_bits(0x7f80 << 16), -0.0, 0.1_f64 as f32];
static MASKS: [u64; 2 * 3] = [!0 >> 3, 1 << 63 | 5, u32::MAX as u64 + 1, -1_i8 as u64, 1e30 as u64, (1 << 31) as u64];
const NARROW: &[i8; 4] = &[-128, 200_u8 as i8, -7 / 2 * 10 + -7 % 2, i8::MAX.wrapping_add(2)];
const REPEATED: [u16; STEPS] = [2_u16.pow(u8::BITS) ^ 0xf; STEPS];
const IS_WIDE: bool = usize::BITS >= 32 && !(SERIES[1] > 0.0 || STEPS == 0);
const CHOSEN: f64 = {
    const LOCAL: f64 = 90.0_f64.to_radians();
    let half: f64 = LOCAL / 2.0;
    (if IS_WIDE { 0.1 } else { SINGLE }) as f64 + half + (f32::EPSILON.to_bits() >> 23) as f64
};

#[op]
pub fn constants<T: Float>(x: T, i: i32) -> (T, f32, u64, i8, u16) {
    const THIRD: f32 = 0.3;
    let mut sum = polynomial!(x, SERIES) * CHOSEN + THIRD as T;
    for step in 0..=STEPS {
        sum += SERIES[step] * consts::TAU;
    }
    (sum, LIMITS[i] + SINGLE, MASKS[i], NARROW[i], REPEATED[i] + IS_WIDE as u16)
}
