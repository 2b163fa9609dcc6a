//! Chooses the loop that copies a rectangle.

use super::copy::{
    Mover, elements, indices, narrow_bf16, narrow_float8, widen_bf16, widen_float8, with_word,
    words,
};
use super::isa::Supported;
use crate::element::with_element;
use float8::{F8E4M3, F8E5M2};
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
        ((DType::F8E4M3, 1), (DType::F32, 1)) => widen_float8::<F8E4M3>,
        ((DType::F32, 1), (DType::F8E4M3, 1)) => narrow_float8::<F8E4M3>,
        ((DType::F8E5M2, 1), (DType::F32, 1)) => widen_float8::<F8E5M2>,
        ((DType::F32, 1), (DType::F8E5M2, 1)) => narrow_float8::<F8E5M2>,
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
