//! The only CPU code that is compiled for each kernel: loops over whole vectors.
//!
//! A fast loop interleaves several vectors, to hide their latency, and stops short of any that
//! needs a rare branch. A full loop takes one vector at a time, and runs those branches.

use crate::kernel::Kernel;
use crate::lanes::mask::{Masks, Masks32};
use crate::lanes::{Context, Lanes, MAX_LANES, Native, Pair, RareFlag, Stream, Streamed, TypeList};
use fearless_simd::{Simd, SimdBase};
use opsmith_lang::Number;
use opsmith_lang::ir::storage::Halves;
use std::cell::Cell;
use std::marker::PhantomData;

/// A multiple of the lanes of every full loop.
pub(crate) const GRANULE: usize = 8;

/// What a loop works on.
pub struct Span<'s> {
    pub params: &'s [Number],
    pub halves: Halves,
    /// The kernel's inputs and then its outputs.
    pub streams: &'s [Stream],
}

/// Runs a kernel from one position towards another, and gives the position that it reached.
///
/// The machine must have its instruction set. Each stream must hold the kernel's type, and be valid
/// up to the end, or for [`MAX_LANES`] if its step is 0. A fast loop must start at a multiple of its lanes.
pub type VectorLoop = unsafe fn(&Span, usize, usize) -> usize;

/// How many vectors a fast loop takes at a time.
pub(super) trait Interleaving {
    type Of<L: Lanes>: Lanes<RareFlag = L::RareFlag>;
    fn of<L: Lanes>(lanes: L) -> Self::Of<L>;
}

pub(super) enum Once {}

pub(super) struct Twice<I>(I);

impl Interleaving for Once {
    type Of<L: Lanes> = L;
    #[inline(always)]
    fn of<L: Lanes>(lanes: L) -> L {
        lanes
    }
}

impl<I: Interleaving> Interleaving for Twice<I> {
    type Of<L: Lanes> = Pair<I::Of<L>>;
    #[inline(always)]
    fn of<L: Lanes>(lanes: L) -> Self::Of<L> {
        Pair(I::of(lanes))
    }
}

/// An instruction set, which the machine is assumed to have, as [`VectorLoop`] demands.
///
/// rustc puts a method in the codegen unit of its `Self`, so the sets compile in parallel.
pub(super) trait InstructionSet: Simd {
    const REGISTERS: usize;
    unsafe fn assume() -> Self;

    unsafe fn fast<K: Kernel<F, Types>, F, Types, M: Masks<Self>, I: Interleaving>(
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let simd = Self::assume();
            simd.vectorize(
                #[inline(always)]
                move || {
                    let lanes = I::of(Native::<Self, M, &Cell<bool>>(simd, PhantomData));
                    run::<K, F, Types, _>(lanes, &Cell::new(false), span, start, end)
                },
            )
        }
    }
}

macro_rules! instruction_sets {
    ($($arch:literal $token:ident $registers:literal,)*) => {$(
        #[cfg(target_arch = $arch)]
        impl InstructionSet for fearless_simd::$token {
            const REGISTERS: usize = $registers;
            #[inline(always)]
            unsafe fn assume() -> Self {
                // SAFETY: the caller's promise.
                unsafe { Self::assume_supported() }
            }
        }
    )*};
}

instruction_sets! {
    "x86_64" Sse2 16,
    "x86_64" Avx2 16,
    "x86_64" Avx512 32,
    "aarch64" Neon 32,
}

pub(super) unsafe fn full<K: Kernel<F, Types>, F, Types, S: InstructionSet>(
    span: &Span,
    start: usize,
    end: usize,
) -> usize {
    const { assert!(GRANULE.is_multiple_of(S::f32s::LEN)) };
    // SAFETY: the caller's promise.
    unsafe {
        let simd = S::assume();
        simd.vectorize(
            #[inline(always)]
            move || {
                let lanes = Native::<S, Masks32<S>, ()>(simd, PhantomData);
                run::<K, F, Types, _>(lanes, (), span, start, end)
            },
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn one_by_one<K: Kernel<F, Types>, F, Types>(
    span: &Span,
    start: usize,
    end: usize,
) -> usize {
    // SAFETY: the caller's promise.
    unsafe { run::<K, F, Types, _>(crate::lanes::One {}, (), span, start, end) }
}

#[inline(always)]
unsafe fn run<K: Kernel<F, Types>, F, Types, L: Lanes>(
    lanes: L,
    flag: L::RareFlag,
    span: &Span,
    start: usize,
    end: usize,
) -> usize {
    const { assert!(MAX_LANES.is_multiple_of(L::COUNT)) };
    let (inputs, outputs) =
        span.streams[..K::Inputs::LENGTH + K::Outputs::LENGTH].split_at(K::Inputs::LENGTH);
    let (inputs, outputs) = (K::Inputs::streams(inputs), K::Outputs::streams(outputs));
    let step = K::prepared(
        Context::with_flag(lanes, flag).with_halves(span.halves),
        K::Params::splat(lanes, span.params),
    );
    let mut position = start;
    while position + L::COUNT <= end {
        // SAFETY: these lanes are before the end, and the caller vouches for the streams.
        unsafe {
            let results = step(K::Inputs::load(lanes, inputs, position));
            if flag.is_raised() {
                break;
            }
            K::Outputs::store(results, outputs, position);
        }
        position += L::COUNT;
    }
    position
}
