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
    /// The result has the first operand's type; the second is the position in the row.
    Reduction,
    /// The result has the first operand's type; the others are a u32 and a u64.
    LookUp,
    /// From a float to the unsigned integer of its width.
    ToBits,
    /// From an unsigned integer to the float of its width.
    FromBits,
    /// From any type to the result's, which is always written out.
    Conversion,
}

/// How a primitive's result moves with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivative {
    /// It is constant between its steps, whatever its operands hold.
    Flat,
    /// It works on bits, so it has no derivative, and hands on any that was lost.
    Bitwise,
    /// It loses the derivative.
    Lost,
    /// The tangent is converted as the value is.
    Converted,
    /// The sum of each operand's tangent times its slope.
    Sum(&'static [Slope]),
    /// Such a sum, over a divisor.
    Quotient(&'static [Slope], Divisor),
    /// It only ever works on tangents.
    Linear,
    /// It spans a row, so only [`rows`](crate::middle::rows) differentiates it.
    Reduced,
}

/// What an operand's tangent is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Slope {
    One,
    MinusOne,
    Operand(usize),
    MinusResult,
}

/// What a sum of tangents is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Divisor {
    SecondOperand,
    TwiceResult,
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal $typing:ident $class:ident $derivative:expr,)*) => {
        /// An operation on values, which never fails.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

            /// How its result moves.
            pub const fn derivative(self) -> Derivative {
                use {Derivative::*, Divisor::*, Slope::*};
                match self { $(Self::$variant => $derivative,)* }
            }
        }
    };
}

primitives! {
    Add "add" Uniform Num Sum(&[One, One]),
    Sub "sub" Uniform Num Sum(&[One, MinusOne]),
    Mul "mul" Uniform Num Sum(&[Operand(1), Operand(0)]),
    Div "div" Uniform Num Quotient(&[One, MinusResult], SecondOperand),
    Neg "neg" Uniform Num Sum(&[MinusOne]),
    MulAdd "mul_add" Uniform Float Sum(&[Operand(1), Operand(0), One]),
    /// A step of `polynomial!`: `MulAdd`, except that a shader may round the product where fusing would cost more.
    HornerStep "horner_step" Uniform Float Sum(&[Operand(1), Operand(0), One]),
    Sqrt "sqrt" Uniform Float Quotient(&[One], TwiceResult),
    Floor "floor" Uniform Float Flat,
    Ceil "ceil" Uniform Float Flat,
    Trunc "trunc" Uniform Float Flat,
    RoundTiesEven "round_ties_even" Uniform Float Flat,
    And "bit_and" Uniform Bitwise Bitwise,
    Or "bit_or" Uniform Bitwise Bitwise,
    Xor "bit_xor" Uniform Bitwise Bitwise,
    Not "bit_not" Uniform Bitwise Bitwise,
    Shl "shift_left" Shift Int Bitwise,
    Shr "shift_right" Shift Int Bitwise,
    Eq "equal" Comparison Element Flat,
    Ne "not_equal" Comparison Element Flat,
    Lt "less" Comparison Element Flat,
    Le "less_equal" Comparison Element Flat,
    ToBits "to_bits" ToBits Float Lost,
    FromBits "from_bits" FromBits Int Bitwise,
    /// Rust's `as`.
    Cast "cast" Conversion Element Converted,
    /// Rounds once to f16, and gives that value as an f32.
    RoundF16 "round_f16" Conversion Element Converted,
    /// Rounds once to bf16, and gives that value as an f32.
    RoundBF16 "round_bf16" Conversion Element Converted,
    /// Rounds once to an 8-bit float, saturating, and gives that value as an f32.
    RoundF8E4M3 "round_f8e4m3" Conversion Element Converted,
    /// Likewise.
    RoundF8E5M2 "round_f8e5m2" Conversion Element Converted,
    /// Its operand, with no derivative. Linking leaves nothing of it.
    Detach "detach" Uniform Element Flat,
    /// From a table's [`Missing`](super::TableLeaf::Missing), its handle and an index, to the item. Each backend checks
    /// the index against the length that the handle leads to, so no operands make it read anything else.
    LookUp "look_up" LookUp Element Bitwise,
    /// This and the next two become the steps of a [program](crate::middle::rows), so no function of a kernel has them.
    RowSum "reduce" Reduction Num Reduced,
    RowMax "reduce" Reduction Num Reduced,
    RowMin "reduce" Reduction Num Reduced,
    /// A tangent times a slope. Where that would be a NaN and either is zero, it is zero.
    ///
    /// Linking writes this and the three that follow in terms of the others, so no GPU has them.
    ChainMul "chain_mul" Uniform Element Linear,
    /// A tangent over a divisor, likewise: an infinite divisor is a slope of zero.
    ChainDiv "chain_div" Uniform Element Linear,
    /// The sum of two tangents, which are zero unless they are floats.
    AddTangents "add_tangents" Uniform Element Linear,
    /// A cast between floats, and zero for any other pair of types.
    CastTangent "cast_tangent" Conversion Element Linear,
}

impl Primitive {
    /// What `as` is, for a target of this dtype.
    pub const fn conversion_to(dtype: DType) -> Self {
        match dtype {
            DType::F16 => Self::RoundF16,
            DType::BF16 => Self::RoundBF16,
            DType::F8E4M3 => Self::RoundF8E4M3,
            DType::F8E5M2 => Self::RoundF8E5M2,
            _ => Self::Cast,
        }
    }

    /// The narrow float that it rounds to, if it does.
    pub const fn rounds_to(self) -> Option<DType> {
        match self {
            Self::RoundF16 => Some(DType::F16),
            Self::RoundBF16 => Some(DType::BF16),
            Self::RoundF8E4M3 => Some(DType::F8E4M3),
            Self::RoundF8E5M2 => Some(DType::F8E5M2),
            _ => None,
        }
    }

    /// What it does to a row, if it spans one.
    pub const fn reduction(self) -> Option<Reduction> {
        match self {
            Self::RowSum => Some(Reduction::Sum),
            Self::RowMax => Some(Reduction::Max),
            Self::RowMin => Some(Reduction::Min),
            _ => None,
        }
    }
}

/// How the terms of a row become one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Neighbours are added in pairs, level by level, and one that has no partner goes up as it is. So any run of
    /// `2^k` terms that starts at a multiple of `2^k` can be summed on its own. Integers wrap.
    Sum,
    /// A NaN if any term is one, and +0 is above -0. So the order doesn't matter.
    Max,
    /// Likewise.
    Min,
}

impl Reduction {
    /// What changes no result, and so can pad a row. For a sum of floats that is -0.
    pub const fn identity(self, dtype: DType) -> Number {
        let float = match self {
            Self::Sum => -0.0,
            Self::Max => f32::NEG_INFINITY,
            Self::Min => f32::INFINITY,
        };
        match self {
            _ if dtype.is_float() => Number::from_float(dtype, float, float as f64),
            Self::Sum => Literal::Zero.at(dtype),
            Self::Max => Literal::Min.at(dtype),
            Self::Min => Literal::Max.at(dtype),
        }
    }

    /// The result for a row with no elements.
    pub const fn of_nothing(self, dtype: DType) -> Number {
        match self {
            Self::Sum => Literal::Zero.at(dtype),
            Self::Max | Self::Min => self.identity(dtype),
        }
    }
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
