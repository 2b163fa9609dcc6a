//! Loops that convert f16 and bf16 in registers. For a cheap op, staging them costs more than the op.

use super::vector_loop::{Span, VectorLoop};
use crate::kernel::Elementwise;
use crate::lanes::mask::Masks32;
use crate::lanes::round::bf16_in_high_half;
use crate::lanes::{Context, Native, OneType, Stream, Streamed, TypeList};
use fearless_simd::{Avx2, Simd};
use opsmith_lang::DType;
use std::arch::x86_64::*;
use std::cell::Cell;
use std::marker::PhantomData;

/// The f32s in one of AVX2's vectors.
const LANES: usize = 8;
/// Enough for three inputs and a result. The loop keeps a pointer and a vector of each in registers.
const MOST_STREAMS: usize = 4;
/// Above this cost staging is a small part of the time, and not worth compiling two more loops.
const CHEAP: u64 = 16;

/// A half, eight at a time. The machine must have all that [`Avx2`] stands for, which includes F16C.
pub(crate) trait Half {
    unsafe fn widen(halves: __m128i) -> __m256;
    unsafe fn narrow(singles: __m256) -> __m128i;
}

impl Half for half::f16 {
    #[inline(always)]
    unsafe fn widen(halves: __m128i) -> __m256 {
        // SAFETY: the caller's promise.
        unsafe { _mm256_cvtph_ps(halves) }
    }

    #[inline(always)]
    unsafe fn narrow(singles: __m256) -> __m128i {
        // SAFETY: the caller's promise.
        unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(singles) }
    }
}

impl Half for half::bf16 {
    #[inline(always)]
    unsafe fn widen(halves: __m128i) -> __m256 {
        // SAFETY: the caller's promise.
        unsafe { _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves))) }
    }

    #[inline(always)]
    unsafe fn narrow(singles: __m256) -> __m128i {
        // SAFETY: the caller's promise, and the stream is a vector of u32.
        unsafe {
            let lanes = Native::<_, Masks32<_>, ()>(Avx2::assume_supported(), PhantomData);
            let mut rounded = _mm256_castps_si256(singles);
            let stream = Stream::new((&raw mut rounded).cast(), false);
            let bits = OneType::<u32>::load(lanes, stream, 0);
            OneType::<u32>::store(bf16_in_high_half(bits), stream, 0);
            let is_nan = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_UNORD_Q>(singles, singles));
            let high = _mm256_srli_epi32::<16>(_mm256_or_si256(rounded, is_nan));
            _mm_packus_epi32(
                _mm256_castsi256_si128(high),
                _mm256_extracti128_si256::<1>(high),
            )
        }
    }
}

/// Fast loops for f16 and for bf16, if the kernel is cheap and works in f32 alone. In them, a stream
/// that steps holds halves, and one that doesn't holds f32.
pub(super) const fn loops<K: Elementwise<F, Types>, F, Types>() -> Option<[VectorLoop; 2]> {
    let streams = K::Inputs::LENGTH + K::Outputs::LENGTH;
    let singles = K::Inputs::DTYPES.count(&[DType::F32]) + K::Outputs::DTYPES.count(&[DType::F32]);
    if K::COST <= CHEAP && streams <= MOST_STREAMS && singles == streams {
        Some([
            run::<K, F, Types, half::f16>,
            run::<K, F, Types, half::bf16>,
        ])
    } else {
        None
    }
}

unsafe fn run<K: Elementwise<F, Types>, F, Types, H: Half>(
    span: &Span,
    start: usize,
    end: usize,
) -> usize {
    // SAFETY: the caller's promise.
    let simd = unsafe { Avx2::assume_supported() };
    simd.vectorize(
        #[inline(always)]
        move || {
            let flag = &Cell::new(false);
            let lanes = Native::<_, Masks32<_>, &Cell<bool>>(simd, PhantomData);
            let step = K::prepared(
                Context::with_flag(lanes, flag).with_halves(span.halves),
                K::Params::splat(lanes, span.params),
            );
            let inputs = K::Inputs::LENGTH;
            let count = inputs + K::Outputs::LENGTH;
            let streams: [_; MOST_STREAMS] =
                std::array::from_fn(|stream| span.streams[stream.min(count - 1)]);
            let mut position = start;
            while position + LANES <= end {
                // SAFETY: these lanes are before the end, and the caller vouches for the streams. The
                // kernel's own streams are the vectors, which the optimiser keeps in registers.
                unsafe {
                    let mut vectors = [_mm256_setzero_ps(); MOST_STREAMS];
                    let halves = |stream: Stream| {
                        stream.pointer.cast::<u16>().add(position).cast::<__m128i>()
                    };
                    for (vector, stream) in vectors.iter_mut().zip(streams).take(inputs) {
                        *vector = match stream.step() {
                            0 => _mm256_loadu_ps(stream.pointer.cast()),
                            _ => H::widen(_mm_loadu_si128(halves(stream))),
                        };
                    }
                    let first = vectors.as_mut_ptr();
                    let own =
                        [0, 1, 2, 3].map(|stream| Stream::new(first.add(stream).cast(), false));
                    let results = step(K::Inputs::load(lanes, K::Inputs::streams(&own), 0));
                    if flag.get() {
                        break;
                    }
                    K::Outputs::store(results, K::Outputs::streams(&own[inputs..]), 0);
                    for output in (inputs..count).filter(|&output| streams[output].step() != 0) {
                        _mm_storeu_si128(halves(streams[output]), H::narrow(vectors[output]));
                    }
                }
                position += LANES;
            }
            position
        },
    )
}
