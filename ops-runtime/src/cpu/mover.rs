//! Chooses the loop that copies a rectangle.

use super::copy::{Mover, elements, indices, narrow_bf16, widen_bf16, with_word, words};
use super::isa::Supported;
use crate::element::with_element;
use opsmith_lang::DType;

/// The fastest loop to copy between two dtypes, each with its step from column to column.
pub(super) fn mover(isa: Supported, from: (DType, isize), to: (DType, isize)) -> Mover {
    #[cfg(target_arch = "x86_64")]
    if let Some(mover) = super::copy_x86::mover(isa, from, to) {
        return mover;
    }
    let _ = isa;
    match (from, to) {
        ((DType::BF16, 1), (DType::F32, 1)) => widen_bf16,
        ((DType::F32, 1), (DType::BF16, 1)) => narrow_bf16,
        _ if from.0 == to.0 => with_word!(from.0.size(), T => words::<T>),
        _ => with_element!(from.0, A => with_element!(to.0, B => elements::<A, B>)),
    }
}

/// The fastest form of [`indices`].
pub(super) fn index_mover(isa: Supported) -> Mover {
    #[cfg(target_arch = "x86_64")]
    if let Some(mover) = super::copy_x86::index_mover(isa) {
        return mover;
    }
    let _ = isa;
    indices
}
