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
    F8E4M3,
    F8E5M2,
}

use DType::*;

// Loops fold these away. Incremental builds inline across crates only what is marked.
impl DType {
    /// Every dtype.
    pub const ALL: [Self; 15] = [
        F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool, F8E4M3, F8E5M2,
    ];

    /// Its name in messages, kernels and files.
    pub const fn name(self) -> &'static str {
        [
            "f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
            "bool", "f8e4m3", "f8e5m2",
        ][self as usize]
    }

    /// The name of the Rust type.
    pub const fn rust_name(self) -> &'static str {
        match self {
            F8E4M3 => "F8E4M3",
            F8E5M2 => "F8E5M2",
            _ => self.name(),
        }
    }

    /// The dtype that has this as either of its names.
    pub fn named(name: &str) -> Option<Self> {
        let has_name = |dtype: &Self| dtype.name() == name || dtype.rust_name() == name;
        Self::ALL.into_iter().find(has_name)
    }

    /// The size of an element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            I8 | U8 | Bool | F8E4M3 | F8E5M2 => 1,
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

    /// Whether this is an 8-bit float.
    #[inline]
    pub const fn is_float8(self) -> bool {
        matches!(self, F8E4M3 | F8E5M2)
    }

    /// The format of an 8-bit float.
    #[inline]
    pub const fn float8(self) -> Option<Float8> {
        match self {
            F8E4M3 => Some(Float8::E4M3),
            F8E5M2 => Some(Float8::E5M2),
            _ => None,
        }
    }

    /// Whether this is a float that is computed as an f32, though it is narrower.
    #[inline]
    pub const fn is_narrow_float(self) -> bool {
        self.is_half() || self.is_float8()
    }

    /// Whether this is a floating-point type. The 8-bit ones are, though they aren't in the class `Float`.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.is_narrow_float() || matches!(self, F32 | F64)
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
        if self.is_narrow_float() { F32 } else { self }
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

/// An 8-bit format of the Open Compute Project. Beyond the largest value, a code with no fraction is infinite,
/// and any other is a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Float8 {
    /// The bits after the exponent.
    pub fraction_bits: u32,
    /// The least positive value that isn't subnormal.
    pub least_normal: f32,
    /// The largest finite value, at which conversions saturate.
    pub largest: f32,
    /// The code that every NaN becomes.
    pub nan: u8,
}

impl Float8 {
    const E4M3: Self = Self {
        fraction_bits: 3,
        least_normal: 1.0 / 64.0,
        largest: 448.0,
        nan: 0x7f,
    };

    const E5M2: Self = Self {
        fraction_bits: 2,
        least_normal: 1.0 / 16384.0,
        largest: 57344.0,
        // The only positive one that the crate `float8` takes for a NaN.
        nan: 0x7e,
    };

    /// The distance from 1 to the next value.
    #[inline]
    pub const fn epsilon(self) -> f32 {
        1.0 / (1 << self.fraction_bits) as f32
    }
}

/// One value of a type that bodies compute in, so never a float narrower than f32.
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
            F8E4M3 | F8E5M2 | F16 | BF16 | F32 => (value as f32).to_bits() as u64,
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
