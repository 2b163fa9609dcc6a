//! Rounds to the nearest f16 or bf16, which is then held as an f32.

use super::cast::cast;
use super::primitives::{add, bit_and, bit_or, less, less_equal, not_equal, shift_right, sub};
use super::{Lanes, Lanewise};
use crate::element::{Scalar, convert};
use half::{bf16, f16};
use opsmith_lang::DType;

/// Whether going through f32 loses nothing, so that a half is still rounded once.
const fn fits_f32(dtype: DType) -> bool {
    dtype.is(DType::F32) || dtype.size() < 4
}

/// Makes the high half of an f32's bits the nearest bf16, with ties to even. A NaN may be lost.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn bf16_in_high_half<L: Lanes>(bits: Lanewise<u32, L>) -> Lanewise<u32, L> {
    let is_odd = bit_and(shift_right(bits, bits.whole::<u32>(16)), bits.whole(1));
    add(add(bits, bits.whole(0x7fff)), is_odd)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_bf16<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    if const { !fits_f32(From::DTYPE) } {
        return Lanewise::build(value.lanes, |lane| {
            convert::<From, bf16>(value.lane(lane)).to_f32()
        });
    }
    let value = cast::<f32, From, L>(value);
    let bits = bf16_in_high_half(value.reinterpret());
    let rounded = bit_and(bits, bits.whole(0xffff_0000));
    not_equal(value, value).choose(value, rounded.reinterpret())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_f16<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    /// The least magnitude that rounds to infinity.
    const OVERFLOW: i128 = 65_520;
    /// The bits of significand that f32 has over f16.
    const DROPPED: i128 = 13;
    if const { !fits_f32(From::DTYPE) } {
        return Lanewise::build(value.lanes, |lane| {
            convert::<From, f16>(value.lane(lane)).to_f32()
        });
    }
    let bits = cast::<f32, From, L>(value).reinterpret::<u32>();
    let magnitude = bit_and(bits, bits.whole(0x7fff_ffff)).reinterpret::<f32>();
    // Adding a number whose ULP is the half's rounds to it. That of 0.5 is the subnormals'.
    let scaled = add(
        bit_and(bits, bits.whole(0x7f80_0000)),
        bits.whole(DROPPED << 23),
    )
    .reinterpret::<f32>();
    let least = Lanewise::splat(value.lanes, 0.5);
    let shifter = less(scaled, least).choose(least, scaled);
    let overflows = less_equal(value.whole(OVERFLOW), magnitude);
    let rounded = overflows.choose(
        Lanewise::splat(value.lanes, f32::INFINITY),
        sub(add(magnitude, shifter), shifter),
    );
    bit_or(
        rounded.reinterpret::<u32>(),
        bit_and(bits, bits.whole(0x8000_0000)),
    )
    .reinterpret()
}
