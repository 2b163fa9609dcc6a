//! The only CPU code that is compiled for each kernel: loops over whole vectors.
//!
//! A fast loop interleaves several vectors, to hide their latency, and stops short of any that
//! needs a long rare branch. A full loop takes one vector at a time, and runs those branches.

use super::part_loop::CHEAP_PART;
use super::{Elementwise, form};
use crate::lanes::control::align_stack;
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
    /// Unless it is 0, each [held](Body::HELD) input has one value for every so many positions. It is then a multiple of
    /// the loop's lanes, or reaches the end.
    pub line: usize,
    /// What a loop that [prefetches](Body::PREFETCHES) asks for as it goes.
    pub ahead: Option<&'s Ahead>,
}

/// Two runs, each with the size of its elements. Any addresses will do.
pub type Ahead = [(*const u8, usize); 2];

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

    unsafe fn fast<B: Body, M: Masks<Self>, I: Interleaving>(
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
                    if const { B::COST > CHEAP_PART } {
                        align_stack();
                    }
                    let lanes = I::of(Native::<Self, M, &Cell<bool>>(simd, PhantomData));
                    B::run(lanes, &Cell::new(false), span, start, end)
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

pub(super) unsafe fn full<B: Body, S: InstructionSet>(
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
                if const { B::COST > CHEAP_PART } {
                    align_stack();
                }
                let lanes = Native::<S, Masks32<S>, ()>(simd, PhantomData);
                B::run(lanes, (), span, start, end)
            },
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn one_by_one<B: Body>(span: &Span, start: usize, end: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { B::run(crate::lanes::One {}, (), span, start, end) }
}

/// What loops are compiled from.
pub(crate) trait Body {
    type Inputs: Streamed;
    type Outputs: Streamed;
    /// Roughly how many vector instructions a step takes.
    const COST: u64;
    const IS_MOSTLY_CALLS: bool = false;
    /// Whether it runs on enough elements at a time to be worth a fast loop.
    const HAS_LONG_RUNS: bool = true;
    /// The inputs, as a set of bits, that it can hold in registers for a whole [line](Span::line). If it has such a
    /// set, its fast loops take every other stream to step, and none to bypass the caches.
    const HELD: Option<u64> = None;
    /// Whether its fast loop computes for long enough that memory can fetch other elements meanwhile.
    const PREFETCHES: bool = false;
    /// The outputs, as a set of bits, of which its [`Summing`](Self::Summing) form stores only the sum of each [`RADIX`] neighbours.
    ///
    /// [`RADIX`]: crate::lanes::pairwise::RADIX
    const SUMMED: u64 = 0;
    /// Its loop may have stored other outputs beyond the position that it gives, so none may be where an input is.
    type Summing: Body;
    #[cfg(target_arch = "x86_64")]
    const HALF_LOOPS: Option<[VectorLoop; 2]> = None;

    /// As a [`VectorLoop`], on these lanes.
    unsafe fn run<L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize;
}

/// One form of an elementwise op.
pub(crate) struct Whole<K, F, Types, const IS_SHORT: bool>(PhantomData<(K, F, Types)>);

impl<K: Elementwise<F, Types>, F: form::Marker, Types, const IS_SHORT: bool> Body
    for Whole<K, F, Types, IS_SHORT>
{
    type Inputs = K::Inputs;
    type Outputs = K::Outputs;
    type Summing = Self;
    const COST: u64 = K::COST;
    const IS_MOSTLY_CALLS: bool = K::IS_MOSTLY_CALLS;
    #[cfg(target_arch = "x86_64")]
    const HALF_LOOPS: Option<[VectorLoop; 2]> = super::halves_x86::loops::<K, F, Types>();

    #[inline(always)]
    unsafe fn run<L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize {
        let known = const {
            match IS_SHORT {
                true => Halves::of_any_short_call(&K::OP.signature, F::FORM),
                false => Halves::NONE,
            }
        };
        let step = K::prepared(
            Context::with_flag(lanes, flag).with_halves(span.halves.given(known)),
            K::Params::splat(lanes, span.params),
        );
        // SAFETY: the caller's promise.
        unsafe { repeat::<K::Inputs, K::Outputs, L>(lanes, flag, span, start, end, step) }
    }
}

#[inline(always)]
pub(super) unsafe fn repeat<I: Streamed, O: Streamed, L: Lanes>(
    lanes: L,
    flag: L::RareFlag,
    span: &Span,
    start: usize,
    end: usize,
    step: impl Fn(I::Values<L>) -> O::Values<L>,
) -> usize {
    const { assert!(MAX_LANES.is_multiple_of(L::COUNT)) };
    let (inputs, outputs) = span.streams[..I::LENGTH + O::LENGTH].split_at(I::LENGTH);
    let (inputs, outputs) = (I::streams(inputs), O::streams(outputs));
    let mut position = start;
    while position + L::COUNT <= end {
        // SAFETY: these lanes are before the end, and the caller vouches for the streams.
        unsafe {
            let results = step(I::load(lanes, inputs, position));
            if flag.is_raised() {
                break;
            }
            O::store(results, outputs, position);
        }
        position += L::COUNT;
    }
    position
}
