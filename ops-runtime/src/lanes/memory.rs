//! Registers as bytes: loads, stores and bit casts.

use super::{Lanes, Lanewise, Register, RegisterOf};
use crate::element::Scalar;
use opsmith_lang::DType;

/// Elements that a loop reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub pointer: *mut u8,
    /// 1 for a run of elements, and 0 for one vector that every step uses.
    pub step: usize,
}

impl<T: Scalar, L: Lanes> Lanewise<T, L> {
    /// Whether a register is laid out as `[T; L::COUNT]`, with every bit pattern valid.
    const IS_ARRAY: bool =
        T::DTYPE.size() >= 4 && size_of::<RegisterOf<T, L>>() == L::COUNT * size_of::<T>();

    /// The same bits as another type, whose items have the same size.
    #[inline(always)]
    pub(super) fn reinterpret<U: Scalar>(self) -> Lanewise<U, L> {
        let is_plain = const { !T::DTYPE.is(DType::Bool) && !U::DTYPE.is(DType::Bool) };
        assert!(is_plain && size_of::<RegisterOf<T, L>>() == size_of::<RegisterOf<U, L>>());
        // SAFETY: both are arrays of floats or words, of one size, for which any bits are valid.
        self.holding(unsafe {
            (&raw const self.register)
                .cast::<RegisterOf<U, L>>()
                .read_unaligned()
        })
    }

    /// # Safety
    /// The stream holds `T`, and `L::COUNT` of them are readable from element `position * step`.
    #[inline(always)]
    pub(super) unsafe fn load(lanes: L, stream: Stream, position: usize) -> Self {
        let first = stream
            .pointer
            .cast::<T>()
            .wrapping_add(position * stream.step);
        if const { Self::IS_ARRAY } {
            // SAFETY: the register is those elements, and `lanes` shows that its instructions exist.
            let register = unsafe { first.cast::<RegisterOf<T, L>>().read_unaligned() };
            Self { lanes, register }
        } else {
            // SAFETY: the lane is below `L::COUNT`.
            Self::build(lanes, |lane| unsafe { first.add(lane).read() })
        }
    }

    /// # Safety
    /// The stream holds `T`, and `L::COUNT` of them are writable from element `position * step`.
    #[inline(always)]
    pub(super) unsafe fn store(self, stream: Stream, position: usize) {
        let first = stream
            .pointer
            .cast::<T>()
            .wrapping_add(position * stream.step);
        if const { Self::IS_ARRAY } {
            // SAFETY: the register is those elements.
            unsafe {
                first
                    .cast::<RegisterOf<T, L>>()
                    .write_unaligned(self.register)
            }
        } else {
            // SAFETY: the lane is below `L::COUNT`.
            self.register.scatter(0, &mut |lane, item| unsafe {
                first.add(lane).write(T::from_item(item))
            });
        }
    }
}
