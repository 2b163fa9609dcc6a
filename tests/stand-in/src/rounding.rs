//! IEEE 754 rounding in every direction, which the host offers only to nearest.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// The inverse of `as u64`, for a mode that travels in a register.
    pub fn from_bits(bits: u64) -> Self {
        [Self::Nearest, Self::Zero, Self::Down, Self::Up][bits as usize]
    }

    pub fn to_integral(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

/// A binary floating-point format.
pub trait Format {
    const WIDTH: u32;
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::WIDTH - 1);
    const INFINITY: u64 = Self::SIGN - (1 << Self::FRACTION_BITS);
    const BIAS: i32 = (Self::INFINITY >> Self::FRACTION_BITS) as i32 / 2;

    /// The value of the low bits of a register. Every format fits an `f64` exactly.
    fn widen(bits: u64) -> f64;

    /// The result of an operation on `inputs` that has no numeric one. A GPU has a single NaN
    /// in the narrow formats.
    fn nan(_inputs: &[f64]) -> u64 {
        Self::SIGN - 1
    }
}

impl Format for half::f16 {
    const WIDTH: u32 = 16;
    const FRACTION_BITS: u32 = 10;

    fn widen(bits: u64) -> f64 {
        Self::from_bits(bits as u16).to_f64()
    }
}

impl Format for half::bf16 {
    const WIDTH: u32 = 16;
    const FRACTION_BITS: u32 = 7;

    fn widen(bits: u64) -> f64 {
        Self::from_bits(bits as u16).to_f64()
    }
}

impl Format for f32 {
    const WIDTH: u32 = 32;
    const FRACTION_BITS: u32 = 23;

    fn widen(bits: u64) -> f64 {
        Self::from_bits(bits as u32).into()
    }
}

impl Format for f64 {
    const WIDTH: u32 = 64;
    const FRACTION_BITS: u32 = 52;

    fn widen(bits: u64) -> f64 {
        Self::from_bits(bits)
    }

    /// Double precision keeps payloads. Chosen here so that every host gives the same bits.
    fn nan(inputs: &[f64]) -> u64 {
        const QUIET: u64 = 0x7ff8 << 48;
        let first = inputs.iter().find(|input| input.is_nan());
        QUIET | first.map_or(Self::SIGN, |nan| nan.to_bits())
    }
}

/// Rounds any value, finite or not, to the format `F`.
pub fn narrow<F: Format>(value: f64, rounding: Rounding) -> u64 {
    if value.is_finite() {
        Exact::from(value).round::<F>(rounding)
    } else if value.is_nan() {
        F::nan(&[value])
    } else if value < 0.0 {
        F::SIGN | F::INFINITY
    } else {
        F::INFINITY
    }
}

/// The finite number `±significand * 2^exponent`.
///
/// An operation that has to drop bits sets the lowest one, far below those that any format keeps,
/// so its result rounds as the true one would.
#[derive(Clone, Copy)]
pub struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        let field = (value.abs().to_bits() >> 52) as i32;
        let fraction = value.to_bits() & ((1 << 52) - 1);
        Self {
            negative: value.is_sign_negative(),
            significand: (fraction | u64::from(field != 0) << 52).into(),
            exponent: field.max(1) - 1075,
        }
    }
}

impl From<i128> for Exact {
    fn from(value: i128) -> Self {
        Self {
            negative: value < 0,
            significand: value.unsigned_abs(),
            exponent: 0,
        }
    }
}

impl Exact {
    pub fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// The rounding direction decides only the sign of an exact cancellation.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let (mut large, mut small) = (self.with_top_bit(125), other.with_top_bit(125));
        let magnitude = |x: Self| (x.significand != 0, x.exponent, x.significand);
        if magnitude(large) < magnitude(small) {
            (large, small) = (small, large);
        }
        let aligned = shift_sticky(small.significand, large.exponent.abs_diff(small.exponent));
        if large.negative == small.negative {
            large.significand += aligned;
        } else {
            large.significand -= aligned;
            if large.significand == 0 {
                large.negative = rounding == Rounding::Down;
            }
        }
        large
    }

    /// The divisor must not be zero.
    pub fn over(self, divisor: Self) -> Self {
        let dividend = self.with_top_bit(125);
        let inexact = !dividend.significand.is_multiple_of(divisor.significand);
        Self {
            negative: dividend.negative != divisor.negative,
            significand: (dividend.significand / divisor.significand) | u128::from(inexact),
            exponent: dividend.exponent - divisor.exponent,
        }
    }

    pub fn sqrt(self) -> Self {
        let mut square = self.with_top_bit(125);
        if square.exponent % 2 != 0 {
            square = self.with_top_bit(126);
        }
        let root = square.significand.isqrt();
        Self {
            negative: self.negative,
            significand: root | u128::from(root * root != square.significand),
            exponent: square.exponent / 2,
        }
    }

    pub fn round<F: Format>(self, rounding: Rounding) -> u64 {
        let sign = if self.negative { F::SIGN } else { 0 };
        if self.significand == 0 {
            return sign;
        }
        let Self {
            significand,
            exponent,
            ..
        } = self.with_top_bit(127);
        let binade = (exponent + 127).max(1 - F::BIAS);
        let dropped = (binade - F::FRACTION_BITS as i32 - exponent) as u32;
        let guarded = shift_sticky(significand, dropped - 2) as u64;
        let (kept, quarters) = (guarded >> 2, guarded & 3);

        let outward = rounding
            == if self.negative {
                Rounding::Down
            } else {
                Rounding::Up
            };
        let increment = match rounding {
            Rounding::Nearest => quarters + (kept & 1) > 2,
            _ => outward && quarters != 0,
        };
        // The leading bit of `kept` adds the last 1 to the exponent field, as does a carry.
        let field = (binade.min(F::BIAS + 1) + F::BIAS - 1) as u64;
        let magnitude = (field << F::FRACTION_BITS) + kept + u64::from(increment);
        let may_overflow = outward || rounding == Rounding::Nearest;
        sign | magnitude.min(F::INFINITY - u64::from(!may_overflow))
    }

    fn with_top_bit(self, position: u32) -> Self {
        let shift = position - self.significand.checked_ilog2().unwrap_or(position);
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }
}

fn shift_sticky(value: u128, shift: u32) -> u128 {
    let kept = value.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != value)
}
