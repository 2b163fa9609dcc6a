//! The movers that AVX2 makes faster.

use super::copy::{self, Mover, Rectangle, with_word};
use super::isa::{Isa, LINE_BYTES, Supported};
use crate::Element;
use crate::kernel::halves_x86::Half;
use half::{bf16, f16};
use opsmith_lang::DType;
use std::arch::x86_64::*;

pub(super) fn mover(isa: Supported, from: (DType, isize), to: (DType, isize)) -> Option<Mover> {
    let mover: Mover = match (from, to) {
        ((DType::F16, 1), (DType::F32, 1)) => widen::<f16>,
        ((DType::F32, 1), (DType::F16, 1)) => narrow::<f16>,
        ((DType::BF16, 1), (DType::F32, 1)) => widen::<bf16>,
        ((DType::F32, 1), (DType::BF16, 1)) => narrow::<bf16>,
        _ if from.0 != to.0 => return None,
        ((dtype, 2), (_, 1)) if dtype.size() == 4 => every_other,
        _ => with_word!(from.0.size(), T => words::<T>),
    };
    (isa.get() >= Isa::Avx2).then_some(mover)
}

/// The portable mover again, for the vectoriser to use AVX2.
#[target_feature(enable = "avx2")]
unsafe fn words<T: Element>(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy::words::<T>(from, to, rows, columns) }
}

/// How many elements ahead a mover prefetches: at least a copied piece, to reach the next one.
const AHEAD: usize = 1024;

/// Moves eight elements at a time with `eight`, and those that are left with `one`.
#[inline(always)]
unsafe fn by_eights<A, B, const STEP: usize>(
    (from, to, rows, columns): (&Rectangle, &Rectangle, usize, usize),
    eight: impl Fn(*const A, *mut B),
    one: impl Fn(A) -> B,
) {
    for row in 0..rows {
        let (source, target) = (from.row::<A>(row), to.row::<B>(row));
        // SAFETY: each column is in the caller's rectangles.
        unsafe {
            let line = LINE_BYTES / (size_of::<A>() * STEP);
            let eights = |column| eight(source.add(column * STEP), target.add(column));
            for column in (0..columns / line).map(|lines| lines * line) {
                // While the kernel works on this piece, memory can fetch the next.
                _mm_prefetch::<_MM_HINT_T0>(source.wrapping_add((column + AHEAD) * STEP).cast());
                (0..line / 8).for_each(|group| eights(column + 8 * group));
            }
            (columns / line * line / 8..columns / 8).for_each(|group| eights(8 * group));
            for column in columns / 8 * 8..columns {
                // Volatile, or the vectoriser would load the gaps too.
                let element = source.add(column * STEP).read_volatile();
                target.add(column).write(one(element));
            }
        }
    }
}

#[target_feature(enable = "avx2,f16c")]
unsafe fn widen<H: Half>(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise, and each pointer has eight elements.
    unsafe {
        by_eights::<u16, f32, 1>(
            (from, to, rows, columns),
            |from, to| _mm256_storeu_ps(to, H::widen(_mm_loadu_si128(from.cast()))),
            |bits| _mm256_cvtss_f32(H::widen(_mm_cvtsi32_si128(bits.into()))),
        )
    }
}

// The lanes that round a bf16 are inlined only where all of their instruction set is enabled.
#[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
unsafe fn narrow<H: Half>(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise, and each pointer has eight elements.
    unsafe {
        by_eights::<f32, u16, 1>(
            (from, to, rows, columns),
            |from, to| _mm_storeu_si128(to.cast(), H::narrow(_mm256_loadu_ps(from))),
            |value| _mm_cvtsi128_si32(H::narrow(_mm256_set1_ps(value))) as u16,
        )
    }
}

#[target_feature(enable = "avx2")]
unsafe fn every_other(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    let even = _mm256_set1_epi64x(u32::MAX.into());
    // SAFETY: the caller's promise. The masks keep the loads off the gaps, which aren't ours.
    unsafe {
        by_eights::<u32, u32, 2>(
            (from, to, rows, columns),
            |from, to| {
                let low = _mm256_maskload_ps(from.cast(), even);
                let high = _mm256_maskload_ps(from.add(8).cast(), even);
                let mixed = _mm256_castps_pd(_mm256_shuffle_ps::<0b10_00_10_00>(low, high));
                _mm256_storeu_pd(to.cast(), _mm256_permute4x64_pd::<0b11_01_10_00>(mixed));
            },
            |word| word,
        )
    }
}
