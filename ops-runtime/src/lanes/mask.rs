//! The masks of machine vectors. Converting between widths costs shuffles, so a loop holds its
//! masks at the width of its own types.

use fearless_simd::prelude::*;
use std::ops::{BitAnd, BitOr, BitXor, Not};

type Wide<S> = (<S as Simd>::mask64s, <S as Simd>::mask64s);

pub trait Masks<S: Simd>: super::operation::Logic {
    fn from_narrow(mask: S::mask32s) -> Self;
    fn from_wide(masks: Wide<S>) -> Self;
    fn narrow(self) -> S::mask32s;
    fn wide(self) -> Wide<S>;
    fn any(self) -> bool;
}

#[derive(Clone, Copy)]
pub struct Masks32<S: Simd>(S::mask32s);

#[derive(Clone, Copy)]
pub struct Masks64<S: Simd>(S::mask64s, S::mask64s);

impl<S: Simd> Masks<S> for Masks32<S> {
    #[inline(always)]
    fn from_narrow(mask: S::mask32s) -> Self {
        Self(mask)
    }
    #[inline(always)]
    fn from_wide((low, high): Wide<S>) -> Self {
        Self(low.narrow(high))
    }
    #[inline(always)]
    fn narrow(self) -> S::mask32s {
        self.0
    }
    #[inline(always)]
    fn wide(self) -> Wide<S> {
        self.0.widen()
    }
    #[inline(always)]
    fn any(self) -> bool {
        self.0.any_true()
    }
}

impl<S: Simd> Masks<S> for Masks64<S> {
    #[inline(always)]
    fn from_narrow(mask: S::mask32s) -> Self {
        Self::from_wide(mask.widen())
    }
    #[inline(always)]
    fn from_wide((low, high): Wide<S>) -> Self {
        Self(low, high)
    }
    #[inline(always)]
    fn narrow(self) -> S::mask32s {
        self.0.narrow(self.1)
    }
    #[inline(always)]
    fn wide(self) -> Wide<S> {
        (self.0, self.1)
    }
    #[inline(always)]
    fn any(self) -> bool {
        (self.0 | self.1).any_true()
    }
}

macro_rules! logic {
    ($masks:ident $fields:tt) => {
        logic!(@binary $masks $fields BitAnd bitand);
        logic!(@binary $masks $fields BitOr bitor);
        logic!(@binary $masks $fields BitXor bitxor);
        logic!(@not $masks $fields);
    };
    (@binary $masks:ident ($($field:tt)*) $operator:ident $method:ident) => {
        impl<S: Simd> $operator for $masks<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self { Self($(self.$field.$method(other.$field)),*) }
        }
    };
    (@not $masks:ident ($($field:tt)*)) => {
        impl<S: Simd> Not for $masks<S> {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self { Self($(!self.$field),*) }
        }
    };
}

logic!(Masks32(0));
logic!(Masks64 (0 1));
