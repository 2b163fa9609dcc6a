//! Inputs that are the same on every machine, since no library's maths makes them.

use opsmith::{Element, Result, Tensor, View, bf16, f16};

/// SplitMix64's step.
pub fn mix(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

pub trait Bits: Element {
    /// Its bits, with every NaN the same.
    fn canonical(self) -> u64;
    fn ordinary(random: u64) -> Self;
    /// Any bits at all, and often a special value.
    fn wild(random: u64) -> Self;
}

macro_rules! floats {
    ($($ty:ident $from:expr;)*) => {$(
        impl Bits for $ty {
            fn canonical(self) -> u64 {
                if self.is_nan() { u64::MAX } else { self.to_bits().into() }
            }
            fn ordinary(random: u64) -> Self {
                // Only as many bits as it holds, so that nothing is rounded.
                let digits = Self::MANTISSA_DIGITS;
                let unit = (random as i64 >> (64 - digits)) as f64 / (1_u64 << (digits - 1)) as f64;
                $from(unit * [1.0, 1.0, 4.0, 32.0][random as usize % 4])
            }
            fn wild(random: u64) -> Self {
                let specials = [$from(0.0), $from(0.5), $from(1.0), $from(2.5), Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, Self::NAN];
                match specials.get((random >> 8) as usize % 27) {
                    Some(&special) if random % 2 == 0 => special,
                    Some(&special) => -special,
                    None => Self::from_bits(mix(random) as _),
                }
            }
        }
    )*};
}

floats! {
    f16 f16::from_f64_const;
    bf16 bf16::from_f64_const;
    f32 |value: f64| value as f32;
    f64 |value: f64| value;
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Bits for $ty {
            fn canonical(self) -> u64 { self as u64 }
            fn ordinary(random: u64) -> Self { ((random % 80) as i64 - 9) as Self }
            fn wild(random: u64) -> Self {
                *[0, 1, !0, Self::MIN, Self::MAX].get(random as usize % 12).unwrap_or(&(mix(random) as Self))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

impl Bits for bool {
    fn canonical(self) -> u64 {
        self.into()
    }
    fn ordinary(random: u64) -> Self {
        random % 2 == 0
    }
    fn wild(random: u64) -> Self {
        random % 3 == 0
    }
}

/// A square of values: ordinary ones first, for the quickest loops, and then wild ones.
pub fn square<T: Bits>(side: usize, seed: u64) -> Result<Tensor<T>> {
    let draw = |n: usize| {
        let random = mix(seed << 32 | n as u64);
        if n < side * side / 2 {
            T::ordinary(random)
        } else {
            T::wild(random)
        }
    };
    Tensor::from_vec((0..side * side).map(draw).collect(), [side, side])
}

/// The ways in which a call's operands lie.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Dense,
    /// The first is transposed, the second is a reversed row, and any others are dense.
    Turned,
    /// Each is every other column of the wild rows, from the last.
    Stepped,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Dense, Layout::Turned, Layout::Stepped];

pub fn lay<T: Element>(square: &Tensor<T>, operand: usize, layout: Layout) -> Result<View<'_, T>> {
    match (layout, operand) {
        (Layout::Turned, 0) => Ok(square.t()),
        (Layout::Turned, 1) => square.index_axis(0, 0)?.flip(0),
        (Layout::Stepped, _) => square
            .slice_axis(0, square.shape()[0] / 2.., -1)?
            .slice_axis(1, .., 2),
        _ => Ok(square.view()),
    }
}
