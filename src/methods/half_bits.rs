//! What `bf16::to_bits` and its kin call in a body, where a half is an f32 that it can hold.

use crate::prelude::*;

/// The spacing of the subnormal f16s, which is 2^-24.
const F16_STEP: f32 = 1.0 / 16_777_216.0;
/// The difference between the two types' exponent biases, in an f32's exponent field.
const F16_BIAS: u32 = (127 - 15) << 23;

/// The bits of a bf16.
#[op(helper)]
#[example(-1.5 => 0xbfc0)]
pub fn bf16_to_bits(x: f32) -> u16 {
    let quiet: u32 = if x.is_nan() { 0x40 } else { 0 };
    ((x.to_bits() >> 16) | quiet) as u16
}

/// The bf16 with these bits.
#[op(helper)]
#[example(0xbfc0 => -1.5)]
pub fn bf16_from_bits(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// The bits of an f16.
#[op(helper)]
#[example(-1.5 => 0xbe00)]
pub fn f16_to_bits(x: f32) -> u16 {
    let size = x.abs();
    let magnitude = if size < 1024.0 * F16_STEP {
        (size / F16_STEP) as u32
    } else if size.is_nan() {
        0x7e00
    } else {
        ((size.to_bits() - F16_BIAS) >> 13).min(0x7c00)
    };
    (magnitude | ((x.to_bits() >> 16) & 0x8000)) as u16
}

/// The f16 with these bits.
#[op(helper)]
#[example(0xbe00 => -1.5)]
pub fn f16_from_bits(bits: u16) -> f32 {
    let magnitude = (bits & 0x7fff) as u32;
    let widened = if magnitude < 0x400 {
        (magnitude as f32 * F16_STEP).to_bits()
    } else if magnitude < 0x7c00 {
        (magnitude << 13) + F16_BIAS
    } else {
        (magnitude << 13) + 2 * F16_BIAS
    };
    f32::from_bits(widened | ((bits & 0x8000) as u32) << 16)
}
