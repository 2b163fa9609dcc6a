//! Registers as bytes: loads, stores and bit casts.

use super::{Lanes, Lanewise, MAX_LANES, OneType, RareFlag, Register, RegisterOf, TypeList};
use crate::element::{Compute, Element, Scalar};
use opsmith_lang::DType;
use std::mem::MaybeUninit;

/// Elements that a loop reads or writes.
///
/// It is two whole words, so that it moves in registers. Copying a padded struct waits for every store before it.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub pointer: *mut u8,
    /// The step, and above that a bit for whether it bypasses the caches.
    mode: usize,
}

impl Stream {
    #[inline(always)]
    pub fn new(pointer: *mut u8, steps: bool) -> Self {
        Self {
            pointer,
            mode: steps.into(),
        }
    }

    /// A run whose stores go past the caches if it `bypasses`. If so, `pointer` is at the start of a cache line,
    /// and the thread must [`finish_bypassing`] before anything else touches the elements.
    #[inline(always)]
    pub fn written(pointer: *mut u8, bypasses: bool) -> Self {
        Self {
            pointer,
            mode: 1 | usize::from(bypasses) << 1,
        }
    }

    /// 1 for a run of elements, and 0 for one vector that every step uses.
    #[inline(always)]
    pub fn step(self) -> usize {
        self.mode & 1
    }

    #[inline(always)]
    fn bypasses(self) -> bool {
        self.mode > 1
    }
}

/// A list of types whose values a loop loads and stores.
pub trait Streamed: TypeList {
    /// A stream of each, held in locals so that the loop needn't reload them.
    type Streams: Copy;

    fn streams(streams: &[Stream]) -> Self::Streams;

    /// # Safety
    /// Each stream holds its type, and `L::COUNT` of them are readable from element `position * step`.
    unsafe fn load<L: Lanes>(lanes: L, streams: Self::Streams, position: usize) -> Self::Values<L>;

    /// # Safety
    /// As for `load`, but they are writable.
    unsafe fn store<L: Lanes>(values: Self::Values<L>, streams: Self::Streams, position: usize);

    /// With those in a `set` of bits known to step, and not to bypass the caches.
    fn stepping(streams: Self::Streams, set: u64) -> Self::Streams;

    /// Loads those in a `set`, and gives zeros for the others. If `IS_SPLAT`, it reads one element into every lane.
    ///
    /// # Safety
    /// As for `load`, for what it reads.
    unsafe fn hold<L: Lanes, const IS_SPLAT: bool>(
        lanes: L,
        streams: Self::Streams,
        set: u64,
        position: usize,
    ) -> Self::Values<L>;

    /// Loads all but those in a `set`, which are `held` already.
    ///
    /// # Safety
    /// As for `load`, for what it reads.
    unsafe fn load_beside<L: Lanes>(
        held: Self::Values<L>,
        streams: Self::Streams,
        set: u64,
        position: usize,
    ) -> Self::Values<L>;
}

impl Streamed for () {
    type Streams = ();

    #[inline(always)]
    fn streams(_: &[Stream]) {}
    unsafe fn load<L: Lanes>(_: L, (): (), _: usize) {}
    unsafe fn store<L: Lanes>((): (), (): (), _: usize) {}
    fn stepping((): (), _: u64) {}
    unsafe fn hold<L: Lanes, const IS_SPLAT: bool>(_: L, (): (), _: u64, _: usize) {}
    unsafe fn load_beside<L: Lanes>((): (), (): (), _: u64, _: usize) {}
}

impl<T: Element> Streamed for OneType<T> {
    type Streams = Stream;

    #[inline(always)]
    fn streams(streams: &[Stream]) -> Stream {
        const { assert!(!T::DTYPE.is_narrow_float()) };
        streams[0]
    }

    #[inline(always)]
    unsafe fn load<L: Lanes>(lanes: L, stream: Stream, position: usize) -> Self::Values<L> {
        // SAFETY: the caller's promise.
        unsafe { Lanewise::load(lanes, stream, position) }
    }

    #[inline(always)]
    unsafe fn store<L: Lanes>(value: Self::Values<L>, stream: Stream, position: usize) {
        // SAFETY: the caller's promise.
        unsafe { value.store(stream, position) }
    }

    #[inline(always)]
    fn stepping(stream: Stream, set: u64) -> Stream {
        if set & 1 == 1 {
            Stream::new(stream.pointer, true)
        } else {
            stream
        }
    }

    #[inline(always)]
    unsafe fn hold<L: Lanes, const IS_SPLAT: bool>(
        lanes: L,
        stream: Stream,
        set: u64,
        position: usize,
    ) -> Self::Values<L> {
        // SAFETY: the caller's promise.
        unsafe {
            if set & 1 == 0 {
                Lanewise::splat(lanes, Default::default())
            } else if IS_SPLAT {
                Lanewise::splat(
                    lanes,
                    stream
                        .pointer
                        .cast::<Compute<T>>()
                        .add(position * stream.step())
                        .read(),
                )
            } else {
                Lanewise::load(lanes, stream, position)
            }
        }
    }

    #[inline(always)]
    unsafe fn load_beside<L: Lanes>(
        held: Self::Values<L>,
        stream: Stream,
        set: u64,
        position: usize,
    ) -> Self::Values<L> {
        if set & 1 == 1 {
            held
        } else {
            // SAFETY: the caller's promise.
            unsafe { Lanewise::load(held.lanes, stream, position) }
        }
    }
}

impl<A: Streamed, B: Streamed> Streamed for (A, B) {
    type Streams = (A::Streams, B::Streams);

    #[inline(always)]
    fn streams(streams: &[Stream]) -> Self::Streams {
        (A::streams(streams), B::streams(&streams[A::LENGTH..]))
    }

    #[inline(always)]
    unsafe fn load<L: Lanes>(lanes: L, (a, b): Self::Streams, position: usize) -> Self::Values<L> {
        // SAFETY: the caller's promise.
        unsafe { (A::load(lanes, a, position), B::load(lanes, b, position)) }
    }

    #[inline(always)]
    unsafe fn store<L: Lanes>(values: Self::Values<L>, streams: Self::Streams, position: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            A::store(values.0, streams.0, position);
            B::store(values.1, streams.1, position);
        }
    }

    #[inline(always)]
    fn stepping((a, b): Self::Streams, set: u64) -> Self::Streams {
        (A::stepping(a, set), B::stepping(b, set >> A::LENGTH))
    }

    #[inline(always)]
    unsafe fn hold<L: Lanes, const IS_SPLAT: bool>(
        lanes: L,
        (a, b): Self::Streams,
        set: u64,
        position: usize,
    ) -> Self::Values<L> {
        // SAFETY: the caller's promise.
        unsafe {
            (
                A::hold::<L, IS_SPLAT>(lanes, a, set, position),
                B::hold::<L, IS_SPLAT>(lanes, b, set >> A::LENGTH, position),
            )
        }
    }

    #[inline(always)]
    unsafe fn load_beside<L: Lanes>(
        held: Self::Values<L>,
        (a, b): Self::Streams,
        set: u64,
        position: usize,
    ) -> Self::Values<L> {
        // SAFETY: the caller's promise.
        unsafe {
            (
                A::load_beside(held.0, a, set, position),
                B::load_beside(held.1, b, set >> A::LENGTH, position),
            )
        }
    }
}

impl<T: Scalar, L: Lanes> Lanewise<T, L> {
    /// Whether a register is laid out as `[T; L::COUNT]`, with every bit pattern valid.
    const IS_ARRAY: bool =
        T::DTYPE.size() >= 4 && size_of::<RegisterOf<T, L>>() == L::COUNT * size_of::<T>();

    /// Whether a register is AVX-512's `[u32; L::COUNT]`, for integers that are narrower.
    #[cfg(target_arch = "x86_64")]
    const IS_WIDENED: bool = T::DTYPE.is_int() && T::DTYPE.size() < 4 && L::VECTOR_BYTES == 64;

    /// The same bits as another type, whose items have the same size.
    #[inline(always)]
    pub(super) fn reinterpret<U: Scalar>(self) -> Lanewise<U, L> {
        let is_plain = const { !T::DTYPE.is(DType::Bool) && !U::DTYPE.is(DType::Bool) };
        assert!(is_plain && size_of::<RegisterOf<T, L>>() == size_of::<RegisterOf<U, L>>());
        // SAFETY: both are arrays of floats or words, of one size, for which any bits are valid.
        self.holding(unsafe {
            (&raw const self.register)
                .cast::<RegisterOf<U, L>>()
                .read_unaligned()
        })
    }

    /// As [`Streamed::load`].
    #[inline(always)]
    unsafe fn load(lanes: L, stream: Stream, position: usize) -> Self {
        let first = stream
            .pointer
            .cast::<T>()
            .wrapping_add(position * stream.step());
        #[cfg(target_arch = "x86_64")]
        if const { Self::IS_WIDENED } {
            let mut value = Self::splat(lanes, T::default());
            let words = (&raw mut value.register).cast();
            // SAFETY: the register is a word for each element, and `lanes` shows that its instructions exist.
            unsafe { avx512::widen(T::DTYPE, first.cast(), words, L::COUNT) };
            return value;
        }
        if const { Self::IS_ARRAY } {
            // SAFETY: the register is those elements, and `lanes` shows that its instructions exist.
            let register = unsafe { first.cast::<RegisterOf<T, L>>().read_unaligned() };
            Self { lanes, register }
        } else {
            // SAFETY: the lane is below `L::COUNT`.
            Self::build(lanes, |lane| unsafe { first.add(lane).read() })
        }
    }

    /// As [`Streamed::store`].
    #[inline(always)]
    unsafe fn store(self, stream: Stream, position: usize) {
        let first = stream
            .pointer
            .cast::<T>()
            .wrapping_add(position * stream.step());
        // SAFETY: the caller's promise. The copy has room for any lanes. A fast loop's position is
        // a multiple of its lanes, so it keeps a bypassing stream aligned.
        unsafe {
            if const { cfg!(target_arch = "x86_64") && L::RareFlag::IS_FAST_PATH }
                && stream.bypasses()
            {
                let mut copy = MaybeUninit::<[T; MAX_LANES]>::uninit();
                self.write(copy.as_mut_ptr().cast());
                return bypass::<T, L>(copy.as_ptr().cast(), first.cast());
            }
            self.write(first);
        }
    }

    #[inline(always)]
    unsafe fn write(self, first: *mut T) {
        #[cfg(target_arch = "x86_64")]
        if const { Self::IS_WIDENED } {
            let words = (&raw const self.register).cast();
            // SAFETY: the register is a word for each element.
            return unsafe { avx512::narrow(T::DTYPE, words, first.cast(), L::COUNT) };
        }
        if const { T::DTYPE.is(DType::Bool) && L::VECTOR_BYTES == 32 } {
            // SAFETY: the register of a bool is a mask, and there is a byte for each lane.
            return unsafe {
                write_truths(
                    L::bitmask((&raw const self.register).cast::<L::Mask>().read()),
                    first.cast(),
                    L::COUNT,
                )
            };
        }
        if const { Self::IS_ARRAY } {
            // SAFETY: the register is those elements.
            unsafe {
                first
                    .cast::<RegisterOf<T, L>>()
                    .write_unaligned(self.register)
            }
        } else {
            // SAFETY: the lane is below `L::COUNT`.
            self.register.scatter(0, &mut |lane, item| unsafe {
                first.add(lane).write(T::from_item(item))
            });
        }
    }
}

/// Writes a bool for each of so many bits, a multiple of 8. For AVX2, LLVM would take the lanes out one by one.
#[inline(always)]
unsafe fn write_truths(bits: u64, first: *mut [u8; 8], count: usize) {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    for eight in 0..count / 8 {
        // Each byte keeps its own bit, and a carry then takes that to the top.
        let own = ((bits >> (8 * eight) & 0xff) * ONES) & 0x8040_2010_0804_0201;
        // SAFETY: the caller's promise.
        unsafe {
            first
                .add(eight)
                .write(((own + 0x7f * ONES) >> 7 & ONES).to_le_bytes())
        };
    }
}

/// Copies `L::COUNT` elements with streaming stores, which don't first read the line from memory.
///
/// # Safety
/// Both hold that many, `to` is aligned to their size or to a line, and the machine can run `L`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
unsafe fn bypass<T, L: Lanes>(from: *const u8, to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, __m256i, __m512i};
        use std::arch::x86_64::{_mm_stream_si128, _mm256_stream_si256, _mm512_stream_si512};
        let bytes = L::COUNT * size_of::<T>();
        let width = if bytes < L::VECTOR_BYTES {
            bytes
        } else {
            L::VECTOR_BYTES
        };
        let mut done = 0;
        while done < bytes {
            // SAFETY: the width divides the bytes, and is that of a vector that `L` has.
            unsafe {
                let (from, to) = (from.add(done), to.add(done));
                match width {
                    64 => _mm512_stream_si512(to.cast(), from.cast::<__m512i>().read_unaligned()),
                    32 => _mm256_stream_si256(to.cast(), from.cast::<__m256i>().read_unaligned()),
                    16 => _mm_stream_si128(to.cast(), from.cast::<__m128i>().read_unaligned()),
                    _ => to.copy_from_nonoverlapping(from, width),
                }
            }
            done += width;
        }
    }
}

/// Asks for a line in the second cache. Any address will do.
#[inline(always)]
pub fn prefetch(line: *const u8) {
    // SAFETY: every x86-64 has SSE, and a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line.cast())
    };
    let _ = line;
}

/// Orders this thread's streaming stores before whatever it does next.
pub fn finish_bypassing() {
    // SAFETY: every x86-64 has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}

/// Loads and stores of 8-bit and 16-bit integers, which lanes hold as 32 bits, on AVX-512.
///
/// LLVM sees these as whole extensions and truncations, and so does simple arithmetic on the narrow type.
#[cfg(target_arch = "x86_64")]
mod avx512 {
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
                let words = _mm512_loadu_si512(from.add(first).cast());
                let to = to.add(first * dtype.size());
                match dtype.size() {
                    1 => _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(words)),
                    _ => _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(words)),
                }
            }
            first += LANES;
        }
    }
}
