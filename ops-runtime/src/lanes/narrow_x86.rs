//! Loads and stores of 8-bit and 16-bit integers, which lanes hold as 32 bits, on AVX-512.
//!
//! LLVM sees these as whole extensions and truncations, and so does simple arithmetic on the narrow type.

use opsmith_lang::DType;
use std::arch::x86_64::*;

const LANES: usize = 16;

/// # Safety
/// The machine has AVX-512, and each pointer has `count` items, a multiple of 16.
#[inline(always)]
pub(super) unsafe fn widen(dtype: DType, from: *const u8, to: *mut u32, count: usize) {
    let mut first = 0;
    while first < count {
        // SAFETY: the caller's promise.
        unsafe {
            let from = from.add(first * dtype.size());
            let words = match dtype {
                DType::I8 => _mm512_cvtepi8_epi32(_mm_loadu_si128(from.cast())),
                DType::U8 => _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())),
                DType::I16 => _mm512_cvtepi16_epi32(_mm256_loadu_si256(from.cast())),
                _ => _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())),
            };
            _mm512_storeu_si512(to.add(first).cast(), words);
        }
        first += LANES;
    }
}

/// # Safety
/// As for [`widen`].
#[inline(always)]
pub(super) unsafe fn narrow(dtype: DType, from: *const u32, to: *mut u8, count: usize) {
    let mut first = 0;
    while first < count {
        // SAFETY: the caller's promise.
        unsafe {
            let (words, to) = (
                _mm512_loadu_si512(from.add(first).cast()),
                to.add(first * dtype.size()),
            );
            match dtype.size() {
                1 => _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(words)),
                _ => _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(words)),
            }
        }
        first += LANES;
    }
}
