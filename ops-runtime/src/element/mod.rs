//! The traits of the element types.

pub(crate) mod codes;
pub(crate) mod types;

use crate::register::Item;
use opsmith_lang::ir::{Class, Literal};
use opsmith_lang::{DType, Number};
use std::fmt::{Debug, Display};

/// A type that tensors hold: a [`Num`], `bool`, [`F8E4M3`](float8::F8E4M3) or [`F8E5M2`](float8::F8E5M2). This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type",
    label = "expected a float, an integer of 8 to 64 bits, or `bool`"
)]
pub trait Element:
    Storage
    + Computed
    + PromotesTo<Self>
    + PromotesTo<Self::Promoted>
    + Copy
    + Default
    + Debug
    + Display
    + PartialOrd
    + Send
    + Sync
    + 'static
{
    /// What a [`Float`] op takes it as: a `Float` is itself, a 64-bit integer is `f64`, and the rest are `f32`.
    type Promoted: Float;
}

/// A [`Float`] or an [`Int`]. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    label = "expected a float or an integer",
    note = "convert a tensor with `cast`"
)]
pub trait Num: Element + class::Num + Computed<__Compute: class::Num> {}

/// [`f16`](struct@half::f16), [`bf16`](half::bf16), `f32` or `f64`. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float",
    label = "expected a float",
    note = "convert a tensor with `cast`"
)]
pub trait Float:
    Num + Element<Promoted = Self> + class::Float + Computed<__Compute: class::Float>
{
}

/// A signed or unsigned integer of 8 to 64 bits. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer",
    label = "expected an integer of 8 to 64 bits",
    note = "convert a tensor with `cast`"
)]
pub trait Int: Num + class::Int + Computed<__Compute: class::Int> {}

/// The bounds of code on lanes. They mirror the public ones, which can't name themselves as
/// bounds on `Computed::__Compute`.
#[doc(hidden)]
pub mod class {
    pub use super::Element;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a number",
        label = "convert it with `as`"
    )]
    pub trait Num {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a float",
        label = "convert it with `as`"
    )]
    pub trait Float: Num {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an integer",
        label = "convert it with `as`"
    )]
    pub trait Int: Num + Bitwise {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an integer or a `bool`",
        label = "convert it with `as`"
    )]
    pub trait Bitwise {}
}

/// Names the type that bodies compute in, for generated code.
pub trait Computed: Sized {
    // Under `T: Element`, a plain name would clash with one in a trait of the user's.
    #[doc(hidden)]
    type __Compute: Scalar + Param<Self>;
}

/// The private part of [`Element`], which seals it.
///
/// The provided methods are only `#[inline]`, and rustc can't inline a method into generic code. So
/// LLVM folds away the other dtypes once, and not at each use, which would double an op's build.
pub(crate) trait Storage: Sized {
    const DTYPE: DType;
    /// Exact.
    fn into_number(self) -> Number;
    /// As Rust's `as`: rounded once, saturated or wrapped. A `bool` is whether it isn't zero.
    fn from_number(number: Number) -> Self;

    /// The bits of an 8-bit float.
    #[inline]
    fn float8_code(self) -> Option<u8> {
        None
    }

    #[inline]
    fn convert<To: Storage>(self) -> To {
        To::from_number(self.into_number())
    }

    #[inline]
    fn from_int(value: i128) -> Self {
        Self::from_number(Number::from_int(Self::DTYPE, value))
    }

    /// The value of an integer or a bool.
    #[inline]
    fn into_int(self) -> i128 {
        self.into_number().to_int()
    }

    #[inline]
    fn from_literal(literal: Literal) -> Self {
        // With the common kinds apart, this is too long for rustc to inline where the type is known.
        match literal {
            Literal::Int(value) => Self::from_int(value),
            Literal::Float(single, double) => {
                Self::from_number(Number::from_float(Self::DTYPE, single, double))
            }
            _ => Self::from_number(literal.at(Self::DTYPE)),
        }
    }
}

/// A tensor of `Self` can be given where a `Float` op works in `T`.
#[diagnostic::on_unimplemented(
    message = "expected a tensor of `{T}`, found one of `{Self}`",
    note = "convert it with `cast`"
)]
pub trait PromotesTo<T> {}

/// A `#[param]`: a `T`, or an `f32` where `T` is a narrower float.
#[diagnostic::on_unimplemented(
    message = "expected a scalar `{T}`, found `{Self}`",
    note = "a `#[param]` is one number for the whole call"
)]
pub trait Param<T>: Element {}

/// A `#[param]` that is an `Option<T>`.
#[diagnostic::on_unimplemented(
    message = "expected an `Option<{T}>`, found `{Self}`",
    note = "write `Some(value)` or `None`, which is `None::<f32>` for f16 or bf16"
)]
pub trait OptionalParam<T: Element>: Copy {
    /// In the type that it is computed in.
    fn computed(self) -> Option<Compute<T>>;
}

macro_rules! optional_params {
    ($([$($generics:tt)*] $Given:ty => $T:ty),*) => {$(
        impl<$($generics)*> OptionalParam<$T> for Option<$Given> {
            fn computed(self) -> Option<Compute<$T>> {
                self.map(convert)
            }
        }
    )*};
}

// A bound on what the `Option` holds would leave the type of a bare `None` open.
optional_params!([T: Element] T => T, [] f32 => half::f16, [] f32 => half::bf16, [] f32 => float8::F8E4M3, [] f32 => float8::F8E5M2);

/// A type that bodies compute in.
#[diagnostic::on_unimplemented(
    message = "an op on plain numbers can't take `{Self}`",
    label = "expected `f32`, `f64`, an integer or `bool`",
    note = "f16 and bf16 are computed in f32: convert with `to_f32()`"
)]
#[doc(hidden)]
pub trait Scalar: Element + Computed<__Compute = Self> {
    /// The type of `to_bits`.
    type Bits: Int + Scalar;
    /// Itself if it is a float. Otherwise a stand-in, for code that doesn't run.
    type AsFloat: Float + Scalar<Bits = Self::Bits>;
    /// Itself if it is an integer, likewise.
    type AsInt: Int + Scalar;
    /// What a lane holds it as. Narrow integers are extended to 32 bits.
    type Item: Item;
    fn into_item(self) -> Self::Item;
    fn from_item(item: Self::Item) -> Self;
}

/// The type that a body computes in when its tensors hold `T`.
pub type Compute<T> = <T as Computed>::__Compute;

#[doc(hidden)]
pub const fn dtype_of<T: Element>() -> DType {
    T::DTYPE
}

#[doc(hidden)]
pub const fn is_in<T: Element>(class: Class) -> bool {
    class.contains(T::DTYPE)
}

#[inline(always)]
#[doc(hidden)]
pub fn to_number<T: Element>(value: T) -> Number {
    value.into_number()
}

#[inline(always)]
#[doc(hidden)]
pub fn from_number<T: Element>(number: Number) -> T {
    T::from_number(number)
}

/// `value as To`.
#[inline(always)]
pub(crate) fn convert<From: Element, To: Element>(value: From) -> To {
    value.convert()
}

/// Evaluates `$body` with `$T` as the element type of a dtype.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::element::with_element!($dtype, $T => $body; F16 half::f16, BF16 half::bf16, F32 f32, F64 f64,
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, Bool bool,
            F8E4M3 float8::F8E4M3, F8E5M2 float8::F8E5M2)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $dtype { $(opsmith_lang::DType::$variant => { type $T = $ty; $body })* }
    };
}
pub(crate) use with_element;

/// The nearest value that `dtype` can hold.
pub(crate) fn round_to(dtype: DType, number: Number) -> Number {
    with_element!(dtype, T => T::from_number(number).into_number())
}

/// A scalar input of an op that is marked `#[round_scalars]`. One that is beyond an 8-bit float stays so,
/// since saturated it would equal the largest.
pub(crate) fn round_scalar(dtype: DType, number: Number) -> Number {
    match dtype.float8() {
        Some(format) if number.to_f64().abs() > format.largest.into() => {
            round_to(dtype.compute(), number)
        }
        _ => round_to(dtype, number),
    }
}
