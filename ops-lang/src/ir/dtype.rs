//! The element types, and single values of them.

use std::fmt;

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum DType {
    F16,
    BF16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
}

use DType::*;

// Loops fold these away. Incremental builds inline across crates only what is marked.
impl DType {
    /// Every dtype.
    pub const ALL: [Self; 13] = [
        F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool,
    ];

    /// The name of the Rust type.
    pub const fn name(self) -> &'static str {
        [
            "f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
            "bool",
        ][self as usize]
    }

    /// The dtype with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    /// The size of an element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            I8 | U8 | Bool => 1,
            F16 | BF16 | I16 | U16 => 2,
            F32 | I32 | U32 => 4,
            F64 | I64 | U64 => 8,
        }
    }

    /// The size of an element in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// Whether this is f16 or bf16.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, F16 | BF16)
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    /// Whether this is an integer type.
    #[inline]
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Bool)
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// Whether the two are the same, for use in constants.
    #[inline]
    pub const fn is(self, other: Self) -> bool {
        self as u8 == other as u8
    }

    /// The type that a body computes in when its operands are stored as this one.
    #[inline]
    pub const fn compute(self) -> Self {
        if self.is_half() { F32 } else { self }
    }

    /// The type of a float's `to_bits`.
    pub const fn float_bits(self) -> Self {
        if self.is(F64) { U64 } else { U32 }
    }

    /// Whether a whole number is within its range. Any is within a float's.
    pub const fn holds(self, value: i128) -> bool {
        !self.is_int() || self.int_range().0 <= value && value <= self.int_range().1
    }

    /// The least and greatest values of an integer type.
    #[inline]
    pub const fn int_range(self) -> (i128, i128) {
        if self.is_signed() {
            (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)
        } else {
            (0, (1 << self.bits()) - 1)
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One value of a type that bodies compute in, so never f16 or bf16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    /// Its type.
    pub dtype: DType,
    /// Its bits, extended with zeros.
    pub bits: u64,
}

impl Number {
    /// `value as dtype`: wrapped for an integer type, rounded for a float type.
    #[inline(always)]
    pub const fn from_int(dtype: DType, value: i128) -> Self {
        let bits = match dtype {
            F16 | BF16 | F32 => (value as f32).to_bits() as u64,
            F64 => (value as f64).to_bits(),
            Bool => (value != 0) as u64,
            _ => value as u64 & (u64::MAX >> (64 - dtype.bits())),
        };
        Self {
            dtype: dtype.compute(),
            bits,
        }
    }

    /// Whichever of the two has the type `dtype`.
    #[inline(always)]
    pub const fn from_float(dtype: DType, single: f32, double: f64) -> Self {
        match dtype {
            F64 => Self {
                dtype,
                bits: double.to_bits(),
            },
            _ => Self {
                dtype: F32,
                bits: single.to_bits() as u64,
            },
        }
    }

    /// The value of an integer or a bool.
    #[inline(always)]
    pub const fn to_int(self) -> i128 {
        let spare = 64 - self.dtype.bits();
        if self.dtype.is_signed() {
            ((self.bits << spare) as i64 >> spare) as i128
        } else {
            self.bits as i128
        }
    }

    /// The nearest f64.
    #[inline(always)]
    pub const fn to_f64(self) -> f64 {
        match self.dtype {
            F32 => f32::from_bits(self.bits as u32) as f64,
            F64 => f64::from_bits(self.bits),
            _ => self.to_int() as f64,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            F64 => write!(f, "{:?}", self.to_f64()),
            Bool => write!(f, "{}", self.bits != 0),
            _ => write!(f, "{}", self.to_int()),
        }
    }
}
