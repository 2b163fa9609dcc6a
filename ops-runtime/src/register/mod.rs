//! The registers of an instruction set. They know nothing of element types, which name their own [`Item`].

#[allow(unsafe_code)]
mod opaque;
pub(crate) mod operation;
mod rare_flag;

use operation::{Arithmetic, Comparison};
pub(crate) use rare_flag::RareFlag;

/// A multiple of every [`Lanes::COUNT`].
pub(crate) const MAX_LANES: usize = 64;

/// A number of lanes, and the proof that the machine can run them.
pub trait Lanes: Copy {
    const COUNT: usize;
    /// The size of the widest machine vector that may be used.
    const VECTOR_BYTES: usize;
    type RareFlag: RareFlag;
    /// One lane, for the work on parameters of a body that runs on these.
    type Single: Lanes<RareFlag = ()>;
    type Mask: Register<Self, Item = bool>;
    type F32: Register<Self, Item = f32>;
    type F64: Register<Self, Item = f64>;
    type U32: Register<Self, Item = u32>;
    type U64: Register<Self, Item = u64>;

    fn single(self) -> Self::Single;
    /// Runs `code` with the instruction set enabled.
    fn enable<R>(self, code: impl FnOnce() -> R) -> R;
    fn any(mask: Self::Mask) -> bool;
    /// Is told of each `to_bits`, and of the lanes in which it reads a NaN.
    #[inline(always)]
    fn note_bits(_is_nan: impl FnOnce() -> Self::Mask) {}

    /// The word of a table at each index. Only for lanes whose vectors have the `permute::capacity`.
    fn look_up(_word: &impl Fn(usize) -> u32, _length: usize, _indices: Self::U32) -> Self::U32 {
        unreachable!()
    }

    /// A bit for each lane, from the lowest. Only for lanes that have vectors.
    fn bitmask(_mask: Self::Mask) -> u64 {
        unreachable!()
    }

    /// Sums neighbours pairwise, from eight machine vectors of terms to one. Only for lanes that have vectors.
    fn sum_neighbours(self, _terms: &[f32], _sums: &mut [f32]) {
        unreachable!()
    }

    // Conversions are Rust's `as`. The words are taken as signed if `SIGNED`.
    fn f32_to_f64(value: Self::F32) -> Self::F64;
    fn f64_to_f32(value: Self::F64) -> Self::F32;
    fn truncate(value: Self::U64) -> Self::U32;
    fn extend<const SIGNED: bool>(value: Self::U32) -> Self::U64;
    fn u32_to_f32<const SIGNED: bool>(value: Self::U32) -> Self::F32;
    fn u64_to_f64<const SIGNED: bool>(value: Self::U64) -> Self::F64;
    fn f32_to_u32<const SIGNED: bool>(value: Self::F32) -> Self::U32;
    fn f64_to_u64<const SIGNED: bool>(value: Self::F64) -> Self::U64;
}

/// One item in each lane. But for masks, it is laid out as an array of its items.
pub trait Register<L: Lanes>: Copy {
    type Item: Copy;
    fn splat(lanes: L, item: Self::Item) -> Self;
    fn get(&self, lane: usize) -> Self::Item;
    fn set(&mut self, lane: usize, item: Self::Item);
    /// Asks for the item of each lane, numbering them from `first`.
    fn build(lanes: L, first: usize, item: &impl Fn(usize) -> Self::Item) -> Self;
    /// Hands over the item of each lane, likewise.
    fn scatter(self, first: usize, take: &mut impl FnMut(usize, Self::Item));
    fn apply<P: Arithmetic>(a: Self, b: Self, c: Self) -> Self;
    fn compare<P: Comparison>(a: Self, b: Self) -> L::Mask;
    fn select(mask: L::Mask, then: Self, otherwise: Self) -> Self;
}

/// What a lane can hold.
pub trait Item: Copy {
    type Register<L: Lanes>: Register<L, Item = Self>;
    fn bits(self) -> u64;
}

macro_rules! items {
    ($($item:ident $register:ident $bits:expr;)*) => {$(
        impl Item for $item {
            type Register<L: Lanes> = L::$register;
            #[inline(always)]
            fn bits(self) -> u64 {
                u64::from($bits(self))
            }
        }
    )*};
}

items! {
    f32 F32 f32::to_bits;
    f64 F64 f64::to_bits;
    u32 U32 std::convert::identity;
    u64 U64 std::convert::identity;
    bool Mask std::convert::identity;
}
