//! Reads a small table by permuting vectors of it, which is far faster than a load for each lane.

use fearless_simd::prelude::*;

/// The most vectors that a table may fill.
const MOST_VECTORS: usize = 4;

/// The most 32-bit words in a table, with vectors of so many bytes. SSE2 has no such permute.
pub(super) const fn capacity(vector_bytes: usize) -> usize {
    if vector_bytes > 16 || cfg!(target_arch = "aarch64") {
        MOST_VECTORS * vector_bytes / 4
    } else {
        0
    }
}

/// The table's word at each index. The indices are below its `length`, which is within [`capacity`].
#[inline(always)]
pub(super) fn look_up<S: Simd>(
    word: &impl Fn(usize) -> u32,
    length: usize,
    indices: S::u32s,
) -> S::u32s {
    let lanes = S::u32s::LEN;
    let mut found = part::<S>(word, 0, indices);
    if length > lanes {
        found = (indices & lanes as u32)
            .simd_eq(0)
            .select(found, part::<S>(word, lanes, indices));
    }
    if length > 2 * lanes {
        let (third, fourth) = (
            part::<S>(word, 2 * lanes, indices),
            part::<S>(word, 3 * lanes, indices),
        );
        let upper = (indices & lanes as u32).simd_eq(0).select(third, fourth);
        found = (indices & (2 * lanes) as u32)
            .simd_eq(0)
            .select(found, upper);
    }
    found
}

/// Reads the vector of the table that starts at `first`, by the low bits of each index.
#[inline(always)]
fn part<S: Simd>(word: &impl Fn(usize) -> u32, first: usize, indices: S::u32s) -> S::u32s {
    let table = S::u32s::from_fn(
        indices.token(),
        #[inline(always)]
        |lane| word(first + lane),
    );
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm256_permutevar8x32_epi32, _mm512_permutexvar_epi32};
        use std::mem::transmute_copy;
        // SAFETY: a vector is laid out as its words, and one of this width proves that its instructions exist.
        unsafe {
            if const { S::u32s::LEN == 16 } {
                return transmute_copy(&_mm512_permutexvar_epi32(
                    transmute_copy(&indices),
                    transmute_copy(&table),
                ));
            } else if const { S::u32s::LEN == 8 } {
                return transmute_copy(&_mm256_permutevar8x32_epi32(
                    transmute_copy(&table),
                    transmute_copy(&indices),
                ));
            }
        }
    }
    let first_bytes = (indices & (S::u32s::LEN as u32 - 1)) * 0x0404_0404;
    table.swizzle_dyn((first_bytes + u32::from_ne_bytes([0, 1, 2, 3])).to_bytes())
}
