//! The first levels of a [sum](opsmith_lang::ir::Reduction::Sum) whose terms lie along vectors.

use fearless_simd::prelude::*;

/// The most terms that are added in one step, as three levels of pairs.
pub(crate) const RADIX: usize = 8;

/// [`sum_in`] the widest vectors of f32.
#[inline(always)]
pub(crate) fn sum_singles<S: Simd, const LENGTH: usize>(
    simd: S,
    terms: &[f32],
    sums: &mut [f32],
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(avx2) = simd.level() {
        return super::pairwise_x86::sum::<LENGTH>(avx2, terms, sums);
    }
    sum_in::<S, S::f32s, LENGTH>(simd, terms, sums)
}

/// Sums as many leading runs of `LENGTH` terms, 4 or [`RADIX`], as whole vectors can, and gives their number.
#[inline(always)]
pub(crate) fn sum_in<S: Simd, V: SimdFloat<S>, const LENGTH: usize>(
    simd: S,
    terms: &[V::Element],
    sums: &mut [V::Element],
) -> usize {
    for (terms, sums) in terms
        .chunks_exact(LENGTH * V::LEN)
        .zip(sums.chunks_exact_mut(V::LEN))
    {
        match terms.split_at(4 * V::LEN) {
            (first, []) => fours::<S, V>(simd, first),
            (first, second) => pairs(fours(simd, first), fours(simd, second)),
        }
        .store_slice(sums);
    }
    terms.len() / (LENGTH * V::LEN) * V::LEN
}

/// The sums of each four neighbours in four vectors.
#[inline(always)]
fn fours<S: Simd, V: SimdFloat<S>>(simd: S, terms: &[V::Element]) -> V {
    let a = V::from_slice(simd, &terms[..V::LEN]);
    let b = V::from_slice(simd, &terms[V::LEN..2 * V::LEN]);
    let c = V::from_slice(simd, &terms[2 * V::LEN..3 * V::LEN]);
    let d = V::from_slice(simd, &terms[3 * V::LEN..]);
    pairs(pairs(a, b), pairs(c, d))
}

/// The sums of the neighbours in two vectors.
#[inline(always)]
fn pairs<S: Simd, V: SimdFloat<S>>(low: V, high: V) -> V {
    let (even, odd) = low.deinterleave(high);
    even + odd
}
