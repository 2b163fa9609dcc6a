//! Sums neighbouring f32s on AVX2, whose shuffles are quick only within each half of a vector.

use fearless_simd::Avx2;
use std::arch::asm;
use std::arch::x86_64::*;

const LANES: usize = 8;

/// As [`sum_in`](super::pairwise::sum_in).
#[inline(always)]
pub(super) fn sum<const LENGTH: usize>(_: Avx2, terms: &[f32], sums: &mut [f32]) -> usize {
    // SAFETY: the token shows that the machine has AVX2.
    unsafe { sum_vectors::<LENGTH>(terms.as_chunks().0, sums.as_chunks_mut().0) }
}

#[target_feature(enable = "avx2")]
#[inline]
fn sum_vectors<const LENGTH: usize>(terms: &[[f32; LANES]], sums: &mut [[f32; LANES]]) -> usize {
    let terms = terms.as_chunks::<LENGTH>().0;
    for (terms, sums) in terms.iter().zip(sums) {
        let first = fours(terms);
        let result = if LENGTH == 4 {
            _mm256_permutevar8x32_ps(first, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
        } else {
            let second = fours(&terms[4..]);
            _mm256_add_ps(
                _mm256_blend_ps::<0xf0>(first, second),
                _mm256_permute2f128_ps::<0x21>(first, second),
            )
        };
        // SAFETY: the array is a vector's worth.
        unsafe { _mm256_storeu_ps(sums.as_mut_ptr(), result) };
    }
    terms.len() * LANES
}

/// The sums of the low halves of four vectors, and then those of the high halves.
#[target_feature(enable = "avx2")]
#[inline]
fn fours(terms: &[[f32; LANES]]) -> __m256 {
    // SAFETY: each array is a vector's worth.
    let load = |vector: usize| unsafe { _mm256_loadu_ps(terms[vector].as_ptr()) };
    pairs(pairs(load(0), load(1)), pairs(load(2), load(3)))
}

/// In each half, the sums of the neighbours in that half of one vector and then of the other.
#[target_feature(enable = "avx2")]
#[inline]
fn pairs(a: __m256, b: __m256) -> __m256 {
    let mut even = _mm256_shuffle_ps::<0b10_00_10_00>(a, b);
    // SAFETY: it does nothing. It keeps LLVM from making these three one `vhaddps`, which is slower on Zen.
    unsafe {
        asm!("/* {0} */", inout(ymm_reg) even, options(pure, nomem, nostack, preserves_flags))
    };
    _mm256_add_ps(even, _mm256_shuffle_ps::<0b11_01_11_01>(a, b))
}
