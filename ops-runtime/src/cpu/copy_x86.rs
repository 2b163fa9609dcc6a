//! The movers that AVX2 and AVX-512 make faster.

use super::copy::{self, Mover, Rectangle, with_word};
use super::isa::{Isa, LINE_BYTES, Supported};
use crate::Element;
use crate::element::types::round_to_odd;
use crate::element::{convert, to_number, with_element};
use crate::kernel::halves_x86::Half;
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use opsmith_lang::DType;
use std::arch::x86_64::*;

pub(super) fn mover(isa: Supported, from: (DType, isize), to: (DType, isize)) -> Option<Mover> {
    let is_wide = isa.get() >= Isa::Avx512;
    let mover: Mover = match (from, to) {
        ((DType::BF16, 1), (DType::F32, 1)) if is_wide => avx512::widen_bf16,
        ((DType::F32, 1), (DType::BF16, 1)) if is_wide => avx512::narrow_bf16,
        ((DType::F32, 0), (DType::F32, 1)) if is_wide => avx512::repeat,
        ((DType::F16, 1), (DType::F32, 1)) => widen::<f16>,
        ((DType::F32, 1), (DType::F16, 1)) => narrow::<f16>,
        ((DType::BF16, 1), (DType::F32, 1)) => widen::<bf16>,
        ((DType::F32, 1), (DType::BF16, 1)) => narrow_bf16,
        ((DType::F8E4M3, 1), (DType::F32, 1)) => widen_float8::<F8E4M3>,
        ((DType::F32, 1), (DType::F8E4M3, 1)) => narrow_float8::<F8E4M3>,
        ((DType::F8E5M2, 1), (DType::F32, 1)) => widen_float8::<F8E5M2>,
        ((DType::F32, 1), (DType::F8E5M2, 1)) => narrow_float8::<F8E5M2>,
        ((from, 1), (to, 1)) if to.is_narrow_float() && !from.is_narrow_float() => {
            with_element!(from, A => narrow_any::<A>)
        }
        _ if from.0 != to.0 => return None,
        ((dtype, 2), (_, 1)) if dtype.size() == 4 => every_other,
        _ => with_word!(from.0.size(), T => words::<T>),
    };
    (isa.get() >= Isa::Avx2).then_some(mover)
}

pub(super) fn index_mover(isa: Supported) -> Option<Mover> {
    (isa.get() >= Isa::Avx2).then_some(indices)
}

/// The mover that takes apart the channels of pixels with no gaps between them, if the rectangles are those.
pub(super) fn deinterleaver(
    isa: Supported,
    from: &Rectangle,
    to: &Rectangle,
    columns: usize,
) -> Option<Mover> {
    let mover: Mover = match (columns, from.dtype.size()) {
        (3, 1) => deinterleave::<u8, 3>,
        (3, 2) => deinterleave::<u16, 3>,
        (3, 4) => deinterleave::<u32, 3>,
        (4, 1) => deinterleave::<u8, 4>,
        (4, 2) => deinterleave::<u16, 4>,
        (4, 4) => deinterleave::<u32, 4>,
        _ => return None,
    };
    (isa.get() >= Isa::Avx2 && from.steps == [1, columns as isize] && to.steps[1] == 1)
        .then_some(mover)
}

#[target_feature(enable = "avx2")]
unsafe fn deinterleave<T: Copy, const CHANNELS: usize>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    _: usize,
) {
    let (pixels, to) = (from.pointer.cast::<T>(), to.transposed());
    for row in 0..rows {
        for channel in 0..CHANNELS {
            // SAFETY: both elements are in the caller's rectangles.
            unsafe {
                to.row::<T>(channel)
                    .add(row)
                    .write(pixels.add(row * CHANNELS + channel).read())
            };
        }
    }
}

#[target_feature(enable = "avx2")]
unsafe fn indices(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy::indices(from, to, rows, columns) }
}

/// The portable movers again, for the vectoriser to use AVX2.
macro_rules! with_avx2 {
    ($($mover:ident),*) => {$(
        #[target_feature(enable = "avx2")]
        unsafe fn $mover<T: Element>(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
            // SAFETY: the caller's promise.
            unsafe { copy::$mover::<T>(from, to, rows, columns) }
        }
    )*};
}

with_avx2!(words, widen_float8, narrow_float8);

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

/// Rounds sixteen at a time, in lanes of 16 bits. From a NaN on, and at the end of a row, it leaves them to [`narrow`].
#[target_feature(enable = "avx2")]
unsafe fn narrow_bf16(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // In each half of a vector, the low halves of four f32s and then their high halves.
    let split = _mm256_broadcastsi128_si256(_mm_setr_epi8(
        0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15,
    ));
    for row in 0..rows {
        let (source, target, mut column) = (from.row::<f32>(row), to.row::<u16>(row), 0);
        // SAFETY: each column is in the caller's rectangles.
        unsafe {
            while column + 16 <= columns {
                let (a, b) = (
                    _mm256_loadu_ps(source.add(column)),
                    _mm256_loadu_ps(source.add(column + 8)),
                );
                if _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(a, b)) != 0 {
                    break;
                }
                let (a, b) = (
                    _mm256_shuffle_epi8(_mm256_castps_si256(a), split),
                    _mm256_shuffle_epi8(_mm256_castps_si256(b), split),
                );
                let (low, high) = (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
                // With the high half's last bit in it, the low half is above 0x8000 just where it rounds up.
                let low = _mm256_or_si256(low, _mm256_and_si256(high, _mm256_set1_epi16(1)));
                let carry =
                    _mm256_srli_epi16::<15>(_mm256_avg_epu16(low, _mm256_set1_epi16(0x7ffe)));
                let rounded =
                    _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_add_epi16(high, carry));
                _mm256_storeu_si256(target.add(column).cast(), rounded);
                column += 16;
            }
            if column < columns {
                narrow::<bf16>(
                    &from.from(row, column),
                    &to.from(row, column),
                    1,
                    columns - column,
                );
            }
        }
    }
}

/// Converts integers plainly, which is quicker, and tells whether any may have been rounded onto a narrow float's tie.
#[inline(always)]
fn may_round_twice<A: Element>(integers: &[A], singles: &mut [f32]) -> bool {
    const BELOW_A_TIE: u32 = (1 << (f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS - 1)) - 1;
    const EXACT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;
    for (single, &value) in singles.iter_mut().zip(integers) {
        *single = convert(value);
    }
    let mut may = false;
    for single in singles {
        may |= (single.abs() > EXACT) & (single.to_bits() & BELOW_A_TIE == 0);
    }
    may
}

/// Rounds once to a narrow float, by way of a few f32s at a time.
#[target_feature(enable = "avx2")]
unsafe fn narrow_any<A: Element>(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    const BLOCK: usize = 256;
    let narrow: Mover = match to.dtype {
        DType::F16 => narrow::<f16>,
        DType::BF16 => narrow_bf16,
        DType::F8E4M3 => narrow_float8::<F8E4M3>,
        _ => narrow_float8::<F8E5M2>,
    };
    let mut singles = [0.0; BLOCK];
    for row in 0..rows {
        for column in (0..columns).step_by(BLOCK) {
            // SAFETY: these columns are in the caller's rectangles.
            unsafe {
                let source = std::slice::from_raw_parts(
                    from.row::<A>(row).add(column),
                    BLOCK.min(columns - column),
                );
                let singles = &mut singles[..source.len()];
                if A::DTYPE != DType::I64 || may_round_twice(source, singles) {
                    for (single, &value) in singles.iter_mut().zip(source) {
                        *single = round_to_odd(to_number(value));
                    }
                }
                let block = Rectangle {
                    pointer: singles.as_mut_ptr().cast(),
                    dtype: DType::F32,
                    steps: [1, 0],
                };
                narrow(&block, &to.from(row, column), 1, source.len());
            }
        }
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

/// The movers that row ops spend most time in, sixteen elements at a time. Masks keep each within its rectangle.
mod avx512 {
    use super::{AHEAD, Rectangle};
    use crate::lanes::mask::Masks32;
    use crate::lanes::round::bf16_in_high_half;
    use crate::lanes::{Native, OneType, Stream, Streamed};
    use fearless_simd::{Avx512, Simd};
    use std::arch::x86_64::*;
    use std::marker::PhantomData;

    const LANES: usize = 16;

    /// Calls `sixteen` with the first elements of each vector, and the lanes that it has. The machine must have AVX-512.
    #[inline(always)]
    unsafe fn by_vectors<A, B, const STEP: usize>(
        (from, to, rows, columns): (&Rectangle, &Rectangle, usize, usize),
        sixteen: impl Fn(Avx512, *const A, *mut B, __mmask16),
    ) {
        // SAFETY: the caller's promise.
        let simd = unsafe { Avx512::assume_supported() };
        let (from, to, whole) = (*from, *to, columns / LANES * LANES);
        simd.vectorize(
            #[inline(always)]
            move || {
                for row in 0..rows {
                    let (source, target) = (from.row::<A>(row), to.row::<B>(row));
                    for column in (0..whole).step_by(LANES) {
                        sixteen(
                            simd,
                            source.wrapping_add(column * STEP),
                            target.wrapping_add(column),
                            !0,
                        );
                    }
                    if whole < columns {
                        sixteen(
                            simd,
                            source.wrapping_add(whole * STEP),
                            target.wrapping_add(whole),
                            !(!0 << (columns - whole)),
                        );
                    }
                }
            },
        );
    }

    pub(super) unsafe fn widen_bf16(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            by_vectors::<i16, i32, 1>(
                (from, to, rows, columns),
                #[inline(always)]
                |_, from, to, lanes| {
                    _mm_prefetch::<_MM_HINT_T0>(from.wrapping_add(AHEAD).cast());
                    let words = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(lanes, from));
                    _mm512_mask_storeu_epi32(to, lanes, _mm512_slli_epi32::<16>(words));
                },
            )
        }
    }

    pub(super) unsafe fn narrow_bf16(
        from: &Rectangle,
        to: &Rectangle,
        rows: usize,
        columns: usize,
    ) {
        // SAFETY: the caller's promise, and the stream is a vector of u32.
        unsafe {
            by_vectors::<f32, i16, 1>(
                (from, to, rows, columns),
                #[inline(always)]
                |simd, from, to, lanes| {
                    let singles = _mm512_maskz_loadu_ps(lanes, from);
                    let mut rounded = _mm512_castps_si512(singles);
                    let stream = Stream::new((&raw mut rounded).cast(), false);
                    let bits = OneType::<u32>::load(
                        Native::<_, Masks32<_>, ()>(simd, PhantomData),
                        stream,
                        0,
                    );
                    OneType::<u32>::store(bf16_in_high_half(bits), stream, 0);
                    let is_number = _mm512_cmp_ps_mask::<_CMP_ORD_Q>(singles, singles);
                    let high =
                        _mm512_mask_srli_epi32::<16>(_mm512_set1_epi32(-1), is_number, rounded);
                    _mm256_mask_storeu_epi16(to, lanes, _mm512_cvtepi32_epi16(high));
                },
            )
        }
    }

    /// Fills each row with its one f32.
    pub(super) unsafe fn repeat(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            by_vectors::<i32, i32, 0>(
                (from, to, rows, columns),
                #[inline(always)]
                |_, from, to, lanes| {
                    _mm512_mask_storeu_epi32(to, lanes, _mm512_set1_epi32(from.read()));
                },
            )
        }
    }
}
