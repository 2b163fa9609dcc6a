//! Rounds to the nearest f16, bf16 or 8-bit float, which is then held as an f32.

use super::cast::cast;
use super::primitives::{
    add, bit_and, bit_or, bit_xor, less, less_equal, mul, not_equal, shift_right, sub,
};
use super::{Lanes, Lanewise};
use crate::element::{Element, Float, Scalar, convert};
use float8::{F8E4M3, F8E5M2};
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

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_f8e4m3<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    round_float8::<F8E4M3, From, L>(value)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn round_f8e5m2<From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    round_float8::<F8E5M2, From, L>(value)
}

/// An integer that a float of its own width can't hold saturates anyway, so this rounds once.
#[inline(always)]
fn round_float8<To: Element, From: Scalar, L: Lanes>(value: Lanewise<From, L>) -> Lanewise<f32, L> {
    if const { From::DTYPE.size() == 8 } {
        cast(round_within::<To, f64, L>(cast(value), f64::EPSILON))
    } else {
        round_within::<To, f32, L>(cast(value), f32::EPSILON)
    }
}

/// The nearest value of the 8-bit float `To`, saturated, as an `F`, which has this `epsilon`.
#[inline(always)]
fn round_within<To: Element, F: Float + Scalar, L: Lanes>(
    value: Lanewise<F, L>,
    epsilon: F,
) -> Lanewise<F, L> {
    let format = const { To::DTYPE.float8().unwrap() };
    let least = Lanewise::splat(value.lanes, convert(format.least_normal));
    let largest = Lanewise::splat(value.lanes, convert(format.largest));
    let exponent = Lanewise::<F, L>::splat(value.lanes, convert(f32::INFINITY));
    let scale = format.epsilon() / convert::<F, f32>(epsilon);
    let bits = value.reinterpret::<F::Bits>();
    let sign = bit_and(bits, bits.whole(1 << (F::DTYPE.bits() - 1)));
    let magnitude = bit_xor(bits, sign).reinterpret::<F>();
    let magnitude = less(largest, magnitude).choose(largest, magnitude);
    // Adding a number whose ULP is the format's rounds to it.
    let power =
        bit_and::<F::Bits, L>(magnitude.reinterpret(), exponent.reinterpret()).reinterpret();
    let power = less(power, least).choose(least, power);
    let shifter = mul(power, Lanewise::splat(value.lanes, convert(scale)));
    let rounded = sub(add(magnitude, shifter), shifter);
    bit_or(rounded.reinterpret(), sign).reinterpret()
}
