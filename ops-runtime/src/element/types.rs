//! Each element type's place among the traits, and its conversions.

use super::codes::{decode, encode};
use super::{Computed, Element, Float, Int, Num, PromotesTo, Scalar, Storage, class};
use crate::register::Item;
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use opsmith_lang::{DType, Number};

macro_rules! scalars {
    ($($ty:ident $dtype:ident $item:ident, $promoted:ident $bits:ident $as_float:ident $as_int:ident, $($class:ident)*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Element for $ty { type Promoted = $promoted; }
        #[diagnostic::do_not_recommend]
        impl PromotesTo<$ty> for $ty {}
        $(
            #[diagnostic::do_not_recommend]
            impl $class for $ty {}
            #[diagnostic::do_not_recommend]
            impl class::$class for $ty {}
        )*
        impl Computed for $ty { type __Compute = Self; }
        impl Storage for $ty {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)]
            fn into_number(self) -> Number {
                Number { dtype: Self::DTYPE, bits: Item::bits(self.into_item()) & (u64::MAX >> (64 - Self::DTYPE.bits())) }
            }
            #[inline(always)]
            fn from_number(number: Number) -> Self {
                scalars!(@from number, $ty)
            }
        }
        #[diagnostic::do_not_recommend]
        impl Scalar for $ty {
            type Bits = $bits;
            type AsFloat = $as_float;
            type AsInt = $as_int;
            type Item = $item;
            #[inline(always)]
            fn into_item(self) -> $item { self as $item }
            #[inline(always)]
            fn from_item(item: $item) -> Self { item as Self }
        }
    )*};
    (@from $number:ident, bool) => { if $number.dtype.is_float() { $number.to_f64() != 0.0 } else { $number.bits != 0 } };
    (@from $number:ident, $ty:ident) => {
        match $number.dtype {
            DType::F32 => f32::from_bits($number.bits as u32) as $ty,
            DType::F64 => f64::from_bits($number.bits) as $ty,
            dtype if dtype.is_signed() => $number.to_int() as i64 as $ty,
            _ => $number.bits as $ty,
        }
    };
}

scalars! {
    f32 F32 f32, f32 u32 f32 i32, Num Float;
    f64 F64 f64, f64 u64 f64 i32, Num Float;
    i8 I8 u32, f32 u32 f32 i8, Num Int;
    i16 I16 u32, f32 u32 f32 i16, Num Int;
    i32 I32 u32, f32 u32 f32 i32, Num Int;
    i64 I64 u64, f64 u32 f32 i64, Num Int;
    u8 U8 u32, f32 u32 f32 u8, Num Int;
    u16 U16 u32, f32 u32 f32 u16, Num Int;
    u32 U32 u32, f32 u32 f32 u32, Num Int;
    u64 U64 u64, f64 u32 f32 u64, Num Int;
    bool Bool bool, f32 u32 f32 i32,;
}

macro_rules! non_floats {
    ($($float:ident: $($ty:ident)*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl PromotesTo<$float> for $ty {}
        #[diagnostic::do_not_recommend]
        impl class::Bitwise for $ty {}
    )*)*};
}

// By the float that each is promoted to.
non_floats! {
    f32: i8 i16 i32 u8 u16 u32 bool;
    f64: i64 u64;
}

macro_rules! halves {
    ($($ty:ident $dtype:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Element for $ty { type Promoted = Self; }
        #[diagnostic::do_not_recommend]
        impl PromotesTo<$ty> for $ty {}
        #[diagnostic::do_not_recommend]
        impl Num for $ty {}
        #[diagnostic::do_not_recommend]
        impl Float for $ty {}
        #[diagnostic::do_not_recommend]
        impl class::Num for $ty {}
        #[diagnostic::do_not_recommend]
        impl class::Float for $ty {}
        impl Computed for $ty { type __Compute = f32; }
        impl Storage for $ty {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)]
            fn into_number(self) -> Number {
                self.to_f32().into_number()
            }
            #[inline(always)]
            fn from_number(number: Number) -> Self {
                Self::from_f32(round_to_odd(number))
            }
        }
    )*};
}

halves!(f16 F16, bf16 BF16);

macro_rules! float8s {
    ($($ty:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Element for $ty { type Promoted = f32; }
        #[diagnostic::do_not_recommend]
        impl PromotesTo<$ty> for $ty {}
        #[diagnostic::do_not_recommend]
        impl PromotesTo<f32> for $ty {}
        impl Computed for $ty { type __Compute = f32; }
        impl Storage for $ty {
            const DTYPE: DType = DType::$ty;
            #[inline]
            fn into_number(self) -> Number {
                decode::<Self>(self.to_bits()).into_number()
            }
            #[inline]
            fn from_number(number: Number) -> Self {
                Self::from_bits(encode::<Self>(round_to_odd(number)))
            }
            #[inline]
            fn float8_code(self) -> Option<u8> {
                Some(self.to_bits())
            }
        }
    )*};
}

float8s!(F8E4M3, F8E5M2);

/// An f32 that rounds to any narrow float as the number itself does. It drops low bits, and sets the lowest that it keeps
/// if any of them was set, so converting is exact. None of this needs a branch.
#[inline(always)]
pub(crate) fn round_to_odd(number: Number) -> f32 {
    macro_rules! without {
        ($dropped:expr, $bits:expr) => {{
            let (low, bits) = ((1 << $dropped) - 1, $bits);
            (bits | ((bits & low) + low)) & !low
        }};
    }
    /// An f16's digits, and two to decide its rounding. So few fit a subnormal f32 wherever a bf16 isn't zero.
    const KEPT: u32 = f16::MANTISSA_DIGITS + 2;
    let from_f64 =
        |wide: f64| f64::from_bits(without!(f64::MANTISSA_DIGITS - KEPT, wide.to_bits())) as f32;
    let is_negative = number.dtype.is_signed() && (number.bits as i64) < 0;
    match number.dtype {
        DType::F64 => from_f64(f64::from_number(number)),
        DType::I32 => {
            let int = i32::from_number(number);
            let is_exact = int.unsigned_abs() >> f32::MANTISSA_DIGITS == 0;
            (if is_exact { int } else { without!(8, int) }) as f32
        }
        DType::U32 => {
            let int = u32::from_number(number);
            (if int >> f32::MANTISSA_DIGITS == 0 {
                int
            } else {
                without!(8, int)
            }) as f32
        }
        DType::I64 | DType::U64 => {
            let size = if is_negative {
                number.bits.wrapping_neg()
            } else {
                number.bits
            };
            let exact = if size >> f64::MANTISSA_DIGITS == 0 {
                size
            } else {
                without!(11, size)
            } as f64;
            from_f64(if is_negative { -exact } else { exact })
        }
        _ => f32::from_number(number),
    }
}
