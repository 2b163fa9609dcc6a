//! Reduces terms, in the one order that [`Reduction`] lays down.

use crate::Element;
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f64x2};
use opsmith_lang::ir::Reduction;

/// The most terms that are added in one step, as three levels of pairs.
pub(super) const RADIX: usize = 8;

/// A type that bodies compute in, other than `bool`.
pub(super) trait Term: Element {
    /// In the order of the terms.
    type Key: Ord + Copy;

    fn plus(self, other: Self) -> Self;
    /// With every NaN beyond all numbers, above them if `IS_MAX` and otherwise below.
    fn key<const IS_MAX: bool>(self) -> Self::Key;
    fn from_key<const IS_MAX: bool>(key: Self::Key) -> Self;
}

/// An instruction set that has vectors of `T`, or `()` to leave all to the compiler.
pub(super) trait Vectors<T>: Copy {
    /// Sums as many leading runs of [`RADIX`] terms as whole vectors can, and gives their number.
    #[inline(always)]
    fn sum(self, _terms: &[T], _sums: &mut [T]) -> usize {
        0
    }

    /// Sums `LINES` lines, position by position, as far as whole vectors go, and gives that width.
    #[inline(always)]
    fn sum_lines<const LINES: usize>(self, _lines: [&[T]; LINES], _sums: &mut [T]) -> usize {
        0
    }
}

impl<T> Vectors<T> for () {}

#[derive(Clone, Copy)]
pub(super) struct Wide<S>(pub S);

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Term for $integer {
            type Key = Self;
            #[inline(always)]
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline(always)]
            fn key<const IS_MAX: bool>(self) -> Self { self }
            #[inline(always)]
            fn from_key<const IS_MAX: bool>(key: Self) -> Self { key }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($float:ident: $key:ident, $vector:ident, $narrow:ident;)*) => {$(
        impl Term for $float {
            type Key = $key;

            #[inline(always)]
            fn plus(self, other: Self) -> Self { self + other }

            /// With a negative number's other bits inverted, bits are in order, with NaNs at both ends. Adding their count
            /// wraps one end round to the other.
            #[inline(always)]
            fn key<const IS_MAX: bool>(self) -> $key {
                let (bits, nans) = (self.to_bits() as $key, $key::MAX - Self::INFINITY.to_bits() as $key);
                (bits ^ (bits >> ($key::BITS - 1)) & $key::MAX).wrapping_add(if IS_MAX { -nans } else { nans })
            }

            #[inline(always)]
            fn from_key<const IS_MAX: bool>(key: $key) -> Self {
                let nans = $key::MAX - Self::INFINITY.to_bits() as $key;
                let bits = key.wrapping_sub(if IS_MAX { -nans } else { nans });
                Self::from_bits((bits ^ (bits >> ($key::BITS - 1)) & $key::MAX) as _)
            }
        }

        impl<S: Simd> Vectors<$float> for Wide<S> {
            #[inline(always)]
            fn sum(self, terms: &[$float], sums: &mut [$float]) -> usize {
                let done = sum_in::<S, S::$vector>(self.0, terms, sums);
                done + sum_in::<S, $narrow<S>>(self.0, &terms[done * RADIX..], &mut sums[done..])
            }

            #[inline(always)]
            fn sum_lines<const LINES: usize>(self, lines: [&[$float]; LINES], sums: &mut [$float]) -> usize {
                sum_lines_in::<S, S::$vector, LINES>(self.0, lines, sums)
            }
        }
    )*};
}

floats! {
    f32: i32, f32s, f32x4;
    f64: i64, f64s, f64x2;
}

/// [`Vectors::sum`], in vectors of one width.
#[inline(always)]
fn sum_in<S: Simd, V: SimdFloat<S>>(
    simd: S,
    terms: &[V::Element],
    sums: &mut [V::Element],
) -> usize {
    for (terms, sums) in terms
        .chunks_exact(RADIX * V::LEN)
        .zip(sums.chunks_exact_mut(V::LEN))
    {
        let (first, second) = terms.split_at(RADIX / 2 * V::LEN);
        pairs(fours::<S, V>(simd, first), fours(simd, second)).store_slice(sums);
    }
    terms.len() / (RADIX * V::LEN) * V::LEN
}

/// [`Vectors::sum_lines`], for a power of two of them.
#[inline(always)]
fn sum_lines_in<S: Simd, V: SimdFloat<S>, const LINES: usize>(
    simd: S,
    lines: [&[V::Element]; LINES],
    sums: &mut [V::Element],
) -> usize {
    let width = sums.len();
    assert!(lines.iter().all(|line| line.len() == width));
    let mut done = 0;
    while done + V::LEN <= width {
        let mut level = [V::from_slice(simd, &lines[0][done..done + V::LEN]); LINES];
        for line in 1..LINES {
            level[line] = V::from_slice(simd, &lines[line][done..done + V::LEN]);
        }
        for halvings in 1..=LINES.ilog2() {
            for pair in 0..LINES >> halvings {
                level[pair] = level[2 * pair] + level[2 * pair + 1];
            }
        }
        level[0].store_slice(&mut sums[done..done + V::LEN]);
        done += V::LEN;
    }
    done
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

/// Reduces each run of `length` terms to one of the `results`. `spare` has room for as many as the terms.
#[inline(always)]
pub(super) fn runs<T: Term>(
    vectors: impl Vectors<T>,
    reduction: Reduction,
    terms: &[T],
    length: usize,
    results: &mut [T],
    spare: &mut [T],
) {
    match reduction {
        Reduction::Sum => sum_runs(vectors, terms, length, results, spare),
        Reduction::Max => extremes::<T, true>(terms, length, results),
        Reduction::Min => extremes::<T, false>(terms, length, results),
    }
}

#[inline(always)]
fn extremes<T: Term, const IS_MAX: bool>(terms: &[T], length: usize, results: &mut [T]) {
    for (run, result) in terms.chunks_exact(length).zip(results) {
        let mut extreme = run[0].key::<IS_MAX>();
        for term in run {
            extreme = further::<_, IS_MAX>(extreme, term.key::<IS_MAX>());
        }
        *result = T::from_key::<IS_MAX>(extreme);
    }
}

#[inline(always)]
fn further<K: Ord, const IS_MAX: bool>(a: K, b: K) -> K {
    if IS_MAX { a.max(b) } else { a.min(b) }
}

#[inline(always)]
fn sum_runs<'t, T: Term>(
    vectors: impl Vectors<T>,
    mut terms: &'t [T],
    mut length: usize,
    results: &mut [T],
    mut spare: &'t mut [T],
) {
    while length > RADIX {
        let shorter = length.div_ceil(RADIX);
        let sums;
        (sums, spare) = spare.split_at_mut(results.len() * shorter);
        // Where no step straddles two runs, they are all one.
        let (from, to) = if length.is_multiple_of(RADIX) {
            (terms.len(), sums.len())
        } else {
            (length, shorter)
        };
        for (terms, sums) in terms.chunks_exact(from).zip(sums.chunks_exact_mut(to)) {
            let done = vectors.sum(terms, sums);
            for (few, sum) in terms[done * RADIX..].chunks(RADIX).zip(&mut sums[done..]) {
                *sum = sum_few(few);
            }
        }
        (terms, length) = (sums, shorter);
    }
    // A constant length lets the vectoriser take several runs at a time.
    match length {
        2 => sum_short_runs::<T, 2>(terms, results),
        3 => sum_short_runs::<T, 3>(terms, results),
        4 => sum_short_runs::<T, 4>(terms, results),
        _ => {
            let done = if length == RADIX {
                vectors.sum(terms, results)
            } else {
                0
            };
            for (few, result) in terms.chunks_exact(length).zip(results).skip(done) {
                *result = sum_few(few);
            }
        }
    }
}

#[inline(always)]
fn sum_short_runs<T: Term, const LENGTH: usize>(terms: &[T], results: &mut [T]) {
    for (few, result) in terms.as_chunks::<LENGTH>().0.iter().zip(results) {
        *result = sum_few(few);
    }
}

#[inline(always)]
fn sum_few<T: Term>(terms: &[T]) -> T {
    match terms.split_at_checked(RADIX / 2) {
        Some((low, high @ [_, ..])) => sum_up_to_four(low).plus(sum_up_to_four(high)),
        _ => sum_up_to_four(terms),
    }
}

#[inline(always)]
fn sum_up_to_four<T: Term>(terms: &[T]) -> T {
    match *terms {
        [a] => a,
        [a, b] => a.plus(b),
        [a, b, c] => a.plus(b).plus(c),
        [a, b, c, d, ..] => a.plus(b).plus(c.plus(d)),
        [] => unreachable!("a step has a term"),
    }
}

/// Sums 4 or [`RADIX`] lines, position by position.
#[inline(always)]
pub(super) fn sum_lines<T: Term, const LINES: usize>(
    vectors: impl Vectors<T>,
    lines: [&[T]; LINES],
    sums: &mut [T],
) {
    for position in vectors.sum_lines(lines, sums)..sums.len() {
        sums[position] = sum_few(&lines.map(
            #[inline(always)]
            |line| line[position],
        ));
    }
}

/// Reduces two lines, position by position.
#[inline(always)]
pub(super) fn pair<T: Term>(reduction: Reduction, first: &[T], second: &[T], results: &mut [T]) {
    let pairs = first.iter().zip(second).zip(results);
    each_pair(
        reduction,
        pairs.map(
            #[inline(always)]
            |((&a, &b), result)| (a, b, result),
        ),
    );
}

/// Reduces each of the `terms` into the result at its position.
#[inline(always)]
pub(super) fn onto<T: Term>(reduction: Reduction, terms: &[T], results: &mut [T]) {
    each_pair(
        reduction,
        terms.iter().zip(results).map(
            #[inline(always)]
            |(&term, result)| (*result, term, result),
        ),
    );
}

#[inline(always)]
fn each_pair<'r, T: Term>(reduction: Reduction, pairs: impl Iterator<Item = (T, T, &'r mut T)>) {
    match reduction {
        Reduction::Sum => {
            for (a, b, result) in pairs {
                *result = a.plus(b);
            }
        }
        Reduction::Max => extreme_of_each::<T, true>(pairs),
        Reduction::Min => extreme_of_each::<T, false>(pairs),
    }
}

#[inline(always)]
fn extreme_of_each<'r, T: Term, const IS_MAX: bool>(
    pairs: impl Iterator<Item = (T, T, &'r mut T)>,
) {
    for (a, b, result) in pairs {
        *result = T::from_key::<IS_MAX>(further::<_, IS_MAX>(a.key::<IS_MAX>(), b.key::<IS_MAX>()));
    }
}
