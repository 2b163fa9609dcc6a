//! Reduces terms, in the one order that [`Reduction`] lays down.

use crate::Element;
use crate::lanes::pairwise::{RADIX, sum_in, sum_singles};
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f64x2};
use half::bf16;
use opsmith_lang::ir::Reduction;

/// A type that bodies compute in, other than `bool`.
pub(super) trait Term: Element {
    /// In the order of the terms.
    type Key: Ord + Copy;

    fn plus(self, other: Self) -> Self;
    /// With every NaN beyond all numbers, above them if `IS_MAX` and otherwise below.
    fn key<const IS_MAX: bool>(self) -> Self::Key;
    fn from_key<const IS_MAX: bool>(key: Self::Key) -> Self;
}

/// What terms of `T` may be stored as.
pub(super) trait Widen<T>: Copy {
    fn widen(self) -> T;

    /// As many as a vector has.
    fn load<S: Simd, V: SimdFloat<S, Element = T>>(simd: S, terms: &[Self]) -> V;
}

impl<T: Term> Widen<T> for T {
    #[inline(always)]
    fn widen(self) -> T {
        self
    }

    #[inline(always)]
    fn load<S: Simd, V: SimdFloat<S, Element = T>>(simd: S, terms: &[T]) -> V {
        V::from_slice(simd, terms)
    }
}

impl Widen<f32> for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn load<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, terms: &[Self]) -> V {
        V::from_fn(
            simd,
            #[inline(always)]
            |lane| terms[lane].widen(),
        )
    }
}

/// The lines of a stack that a new sum joins.
#[derive(Clone, Copy)]
pub(super) struct Older {
    pub count: usize,
    /// The terms from the start of one to that of the next.
    pub pitch: usize,
}

/// An instruction set that has vectors of `T`, or `()` to leave all to the compiler.
pub(super) trait Vectors<T>: Copy {
    /// As [`sum_in`].
    #[inline(always)]
    fn sum<const LENGTH: usize>(self, _terms: &[T], _sums: &mut [T]) -> usize {
        0
    }

    /// Does [`sum_lines`] as far as whole vectors go, and gives that width.
    #[inline(always)]
    fn sum_lines<Stored: Widen<T>, const LINES: usize>(
        self,
        _lines: [&[Stored]; LINES],
        _stack: &mut [T],
        _older: Older,
    ) -> usize {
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
    ($($float:ident: $key:ident, $vector:ident, $narrow:ident, $widest:expr;)*) => {$(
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
            fn sum<const LENGTH: usize>(self, terms: &[$float], sums: &mut [$float]) -> usize {
                let done = $widest(self.0, terms, sums);
                done + sum_in::<S, $narrow<S>, LENGTH>(self.0, &terms[done * LENGTH..], &mut sums[done..])
            }

            #[inline(always)]
            fn sum_lines<Stored: Widen<$float>, const LINES: usize>(self, lines: [&[Stored]; LINES], stack: &mut [$float], older: Older) -> usize {
                let done = sum_lines_in::<S, S::$vector, _, LINES, 4>(self.0, lines, stack, older, 0);
                sum_lines_in::<S, S::$vector, _, LINES, 1>(self.0, lines, stack, older, done)
            }
        }
    )*};
}

floats! {
    f32: i32, f32s, f32x4, sum_singles::<S, LENGTH>;
    f64: i64, f64s, f64x2, sum_in::<S, S::f64s, LENGTH>;
}

/// [`Vectors::sum_lines`] from the position that is `done`, so many `VECTORS` at a time.
#[inline(always)]
fn sum_lines_in<
    S: Simd,
    V: SimdFloat<S>,
    Stored: Widen<V::Element>,
    const LINES: usize,
    const VECTORS: usize,
>(
    simd: S,
    lines: [&[Stored]; LINES],
    stack: &mut [V::Element],
    older: Older,
    mut done: usize,
) -> usize {
    let (width, block) = (lines[0].len(), VECTORS * V::LEN);
    assert!(lines.iter().all(|line| line.len() == width));
    while width - done >= block {
        let mut sums = [Stored::load::<S, V>(simd, &lines[0][done..][..V::LEN]); VECTORS];
        for (vector, sum) in sums.iter_mut().enumerate() {
            let mut level = [*sum; LINES];
            for line in 0..LINES {
                level[line] = Stored::load(
                    simd,
                    &lines[line][done..][..block][vector * V::LEN..][..V::LEN],
                );
            }
            for halvings in 1..=LINES.ilog2() {
                for pair in 0..LINES >> halvings {
                    level[pair] = level[2 * pair] + level[2 * pair + 1];
                }
            }
            *sum = level[0];
        }
        for line in (0..older.count).rev() {
            let terms = stack[line * older.pitch + done..][..block].chunks_exact(V::LEN);
            for (sum, terms) in sums.iter_mut().zip(terms) {
                *sum = V::from_slice(simd, terms) + *sum;
            }
        }
        for (sum, results) in sums
            .iter()
            .zip(stack[done..][..block].chunks_exact_mut(V::LEN))
        {
            sum.store_slice(results);
        }
        done += block;
    }
    done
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
    for (run, result) in results.iter_mut().enumerate() {
        let run = &terms[run * length..][..length];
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
        let is_fours = length % RADIX == 4;
        let shorter = if is_fours {
            length / 4
        } else {
            length.div_ceil(RADIX)
        };
        let sums;
        (sums, spare) = spare.split_at_mut(results.len() * shorter);
        // Where no step straddles two runs, they are all one.
        if is_fours {
            neighbours::<T, 4>(vectors, terms, sums);
        } else {
            let (runs, from, to) = match length % RADIX {
                0 => (1, terms.len(), sums.len()),
                _ => (results.len(), length, shorter),
            };
            for run in 0..runs {
                neighbours::<T, RADIX>(
                    vectors,
                    &terms[run * from..][..from],
                    &mut sums[run * to..][..to],
                );
            }
        }
        (terms, length) = (sums, shorter);
    }
    // A constant length lets the vectoriser take several runs at a time.
    match length {
        2 => sum_short_runs::<T, 2>(terms, results),
        3 => sum_short_runs::<T, 3>(terms, results),
        4 => neighbours::<T, 4>(vectors, terms, results),
        RADIX => neighbours::<T, RADIX>(vectors, terms, results),
        _ => {
            for (run, result) in results.iter_mut().enumerate() {
                *result = sum_few(&terms[run * length..][..length]);
            }
        }
    }
}

/// Sums each `LENGTH` terms, and any that are left.
#[inline(always)]
pub(super) fn neighbours<T: Term, const LENGTH: usize>(
    vectors: impl Vectors<T>,
    terms: &[T],
    sums: &mut [T],
) {
    let done = vectors.sum::<LENGTH>(terms, sums);
    let (whole, rest) = terms[done * LENGTH..].as_chunks::<LENGTH>();
    for (few, sum) in whole.iter().zip(&mut sums[done..]) {
        *sum = sum_few(few);
    }
    if !rest.is_empty() {
        sums[done + whole.len()] = sum_few(rest);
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

/// Sums a power of two of lines, position by position. It adds that to the `older` lines of a stack, from the top down,
/// and leaves the result in the bottom one.
#[inline(always)]
pub(super) fn sum_lines<T: Term, Stored: Widen<T>, const LINES: usize>(
    vectors: impl Vectors<T>,
    lines: [&[Stored]; LINES],
    stack: &mut [T],
    older: Older,
) {
    for position in vectors.sum_lines(lines, stack, older)..lines[0].len() {
        let sum = sum_down::<T, LINES>(
            #[inline(always)]
            |line| lines[line][position].widen(),
        );
        let terms = (0..older.count).map(|line| stack[line * older.pitch + position]);
        stack[position] = terms.rfold(sum, T::plus);
    }
}

/// The same with no stack, for lines of less than a vector that have no gaps between them.
#[inline(always)]
pub(super) fn sum_narrow_lines<T: Term, Stored: Widen<T>, const LINES: usize>(
    terms: &[Stored],
    width: usize,
    sums: &mut [T],
) {
    for (terms, sums) in (terms.chunks_exact(LINES * width)).zip(sums.chunks_exact_mut(width)) {
        for (position, sum) in sums.iter_mut().enumerate() {
            *sum = sum_down::<T, LINES>(
                #[inline(always)]
                |line| terms[line * width + position].widen(),
            );
        }
    }
}

#[inline(always)]
fn sum_down<T: Term, const LINES: usize>(term: impl Fn(usize) -> T) -> T {
    let mut terms = [term(0); LINES];
    for (line, each) in terms.iter_mut().enumerate() {
        *each = term(line);
    }
    sum_few(&terms)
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
