//! Chooses the loop that copies a rectangle, or adds it up.

use super::copy::{Mover, accumulate, elements, narrow_bf16, widen_bf16, with_word, words};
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

/// A [`Mover`] that adds f32 or f64 terms, with a column step of 1, to f64 sums that nothing else
/// is using. The order depends only on the sizes.
pub(super) fn accumulator(isa: Supported, terms: DType) -> Mover {
    #[cfg(target_arch = "x86_64")]
    if let Some(mover) = super::copy_x86::accumulator(isa, terms) {
        return mover;
    }
    let _ = isa;
    if terms == DType::F32 {
        accumulate::<f32>
    } else {
        accumulate::<f64>
    }
}
