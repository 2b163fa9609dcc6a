//! The operations that every backend provides. Everything else is written in the language.

use crate::ir::Class;
use crate::{DType, Number};

/// How the types of a primitive's operands and result relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// The operands and the result share one type.
    Uniform,
    /// The operands share one type, and the result is a bool.
    Comparison,
    /// The result has the first operand's type; the second is any integer.
    Shift,
    /// From a float to the unsigned integer of its width.
    ToBits,
    /// From an unsigned integer to the float of its width.
    FromBits,
    /// From any type to the result's, which is always written out.
    Conversion,
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal $typing:ident $class:ident,)*) => {
        /// An operation on values, which never fails.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Primitive { $($(#[$doc])* $variant,)* }

        impl Primitive {
            /// The name of the function that each backend has for it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How its types relate.
            pub const fn typing(self) -> Typing {
                match self { $(Self::$variant => Typing::$typing,)* }
            }

            /// The types that its first operand may have.
            pub const fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }
        }
    };
}

primitives! {
    Add "add" Uniform Num,
    Sub "sub" Uniform Num,
    Mul "mul" Uniform Num,
    Div "div" Uniform Num,
    Neg "neg" Uniform Num,
    MulAdd "mul_add" Uniform Float,
    Sqrt "sqrt" Uniform Float,
    Floor "floor" Uniform Float,
    Ceil "ceil" Uniform Float,
    Trunc "trunc" Uniform Float,
    RoundTiesEven "round_ties_even" Uniform Float,
    And "bit_and" Uniform Bitwise,
    Or "bit_or" Uniform Bitwise,
    Xor "bit_xor" Uniform Bitwise,
    Not "bit_not" Uniform Bitwise,
    Shl "shift_left" Shift Int,
    Shr "shift_right" Shift Int,
    Eq "equal" Comparison Element,
    Ne "not_equal" Comparison Element,
    Lt "less" Comparison Element,
    Le "less_equal" Comparison Element,
    ToBits "to_bits" ToBits Float,
    FromBits "from_bits" FromBits Int,
    /// Rust's `as`.
    Cast "cast" Conversion Element,
    /// Rounds once to f16, and gives that value as an f32.
    RoundF16 "round_f16" Conversion Element,
    /// Rounds once to bf16, and gives that value as an f32.
    RoundBF16 "round_bf16" Conversion Element,
    /// The sum of two tangents. Those of integers and bools are zero.
    AddTangents "add_tangents" Uniform Element,
    /// A cast between floats, and zero for any other pair of types.
    CastTangent "cast_tangent" Conversion Element,
}

/// A value that is written in the body, and takes the type that it needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// Zero or false, in any type.
    Zero,
    /// A whole number, or 1 for true.
    Int(i128),
    /// A decimal, rounded separately to each width so that neither is rounded twice.
    Float(f32, f64),
    /// `T::MIN`.
    Min,
    /// `T::MAX`.
    Max,
    /// The width of the type in bits.
    Bits,
}

impl Literal {
    /// Its value in `dtype`.
    #[inline(always)]
    pub const fn at(self, dtype: DType) -> Number {
        match self {
            Self::Zero => Number::from_int(dtype, 0),
            Self::Int(value) => Number::from_int(dtype, value),
            Self::Float(single, double) => Number::from_float(dtype, single, double),
            Self::Bits => Number::from_int(dtype, dtype.bits() as i128),
            Self::Min if dtype.is_float() => Number::from_float(dtype, f32::MIN, f64::MIN),
            Self::Max if dtype.is_float() => Number::from_float(dtype, f32::MAX, f64::MAX),
            Self::Min => Number::from_int(dtype, dtype.int_range().0),
            Self::Max => Number::from_int(dtype, dtype.int_range().1),
        }
    }
}
