//! The only CPU code that is compiled for each kernel: loops over whole vectors.
//!
//! A hasty loop interleaves several vectors, to hide their latency, and stops short of any that
//! needs a rare branch. A careful loop takes one vector at a time, and runs those branches.

use crate::kernel::Kernel;
use crate::lanes::mask::{Masks, Masks32, Masks64};
use crate::lanes::{Alarm, Context, Lanes, MAX_LANES, Native, Pair, Row, Stream};
use fearless_simd::{Simd, SimdBase};
use opsmith_lang::{DType, Number};
use std::cell::Cell;
use std::marker::PhantomData;

/// A multiple of the lanes of every careful loop.
pub(super) const GRANULE: usize = 8;

/// What a loop works on.
pub struct Span<'s> {
    pub params: &'s [Number],
    /// The kernel's inputs and then its outputs.
    pub streams: &'s [Stream],
}

/// Runs a kernel from one position towards another, and gives the position that it reached.
///
/// The machine must have its instruction set. Each stream must hold the kernel's type, and be valid
/// up to the end, or for [`MAX_LANES`] if its step is 0. A hasty loop must start at a multiple of its lanes.
pub type VectorLoop = unsafe fn(&Span, usize, usize) -> usize;

/// A kernel's loops for one instruction set.
#[derive(Clone, Copy)]
pub struct Loops {
    pub hasty: Option<VectorLoop>,
    pub careful: VectorLoop,
    /// Hasty loops on f16 and on bf16, for the streams that step.
    pub halves: Option<[VectorLoop; 2]>,
}

/// In the order of `Isa`.
pub type AllLoops = [Loops; 4];

/// A token whose instruction set is taken on trust, as [`VectorLoop`] demands it.
trait Trusted: Simd {
    const REGISTERS: usize;
    unsafe fn trust() -> Self;
}

macro_rules! trusted {
    ($($arch:literal $token:ident $registers:literal,)*) => {$(
        #[cfg(target_arch = $arch)]
        impl Trusted for fearless_simd::$token {
            const REGISTERS: usize = $registers;
            #[inline(always)]
            unsafe fn trust() -> Self {
                // SAFETY: the caller's promise.
                unsafe { Self::assume_supported() }
            }
        }
    )*};
}

trusted! {
    "x86_64" Sse2 16,
    "x86_64" Avx2 16,
    "x86_64" Avx512 32,
    "aarch64" Neon 32,
}

pub(crate) struct Compiled<K, F, Types>(PhantomData<(K, F, Types)>);

impl<K: Kernel<F, Types>, F, Types: Row> Compiled<K, F, Types> {
    /// AVX-512 borrows AVX2's careful loop. A debug build has one loop for each instruction set.
    #[cfg(target_arch = "x86_64")]
    pub const LOOPS: &'static AllLoops = &{
        use fearless_simd::{Avx2, Avx512, Sse2};
        let baseline = Loops {
            hasty: None,
            careful: Self::careful::<Sse2>,
            halves: None,
        };
        let careful = Self::careful::<Avx2>;
        let avx2 = Loops {
            hasty: if cfg!(debug_assertions) {
                None
            } else {
                Some(Self::hasty::<Avx2>)
            },
            careful,
            halves: super::halves_x86::loops::<K, F, Types>(),
        };
        [
            baseline,
            baseline,
            avx2,
            Loops {
                hasty: Some(Self::hasty::<Avx512>),
                ..avx2
            },
        ]
    };

    #[cfg(not(target_arch = "x86_64"))]
    pub const LOOPS: &'static AllLoops = &{
        let baseline = Loops {
            hasty: None,
            careful: Self::one_by_one,
            halves: None,
        };
        #[cfg(target_arch = "aarch64")]
        let neon = Loops {
            hasty: Some(Self::hasty::<fearless_simd::Neon>),
            careful: Self::careful::<fearless_simd::Neon>,
            halves: None,
        };
        #[cfg(not(target_arch = "aarch64"))]
        let neon = baseline;
        [baseline, neon, baseline, baseline]
    };

    /// Whether its values take two machine vectors each.
    const IS_WIDE: bool =
        has_f64(K::Inputs::DTYPES.as_slice()) || all_wide(K::Outputs::DTYPES.as_slice());

    /// How many times a hasty loop doubles its lanes. A long body has enough to overlap already,
    /// and would only spill registers. A debug build would gain only stack.
    const fn doublings(registers: usize) -> u32 {
        const SHORT_WIDE_BODY: u64 = 300;
        const SHORT_BODY: u64 = 400;
        const LONG_BODY: u64 = 1200;
        let vectors = match (registers, K::COST) {
            (_, LONG_BODY..) => 1,
            (32.., SHORT_WIDE_BODY..) if Self::IS_WIDE => 2,
            (32.., ..SHORT_BODY) => 4,
            (_, ..SHORT_BODY) if Self::IS_WIDE => 4,
            _ => 2,
        };
        if cfg!(debug_assertions) {
            0
        } else {
            u32::ilog2(vectors).saturating_sub(Self::IS_WIDE as u32)
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    unsafe fn one_by_one(span: &Span, start: usize, end: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { Self::run(crate::lanes::One {}, (), span, start, end) }
    }

    unsafe fn careful<S: Trusted>(span: &Span, start: usize, end: usize) -> usize {
        const { assert!(GRANULE.is_multiple_of(S::f32s::LEN)) };
        // SAFETY: the caller's promise.
        unsafe {
            let simd = S::trust();
            simd.vectorize(
                #[inline(always)]
                move || {
                    Self::run(
                        Native::<S, Masks32<S>, ()>(simd, PhantomData),
                        (),
                        span,
                        start,
                        end,
                    )
                },
            )
        }
    }

    unsafe fn hasty<S: Trusted>(span: &Span, start: usize, end: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            if const { Self::IS_WIDE && !cfg!(debug_assertions) } {
                Self::interleaved::<S, Masks64<S>>(S::trust(), span, start, end)
            } else {
                Self::interleaved::<S, Masks32<S>>(S::trust(), span, start, end)
            }
        }
    }

    #[inline(always)]
    unsafe fn interleaved<S: Trusted, M: Masks<S>>(
        simd: S,
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize {
        simd.vectorize(
            #[inline(always)]
            move || {
                let alarm = &Cell::new(false);
                let lanes = Native::<S, M, &Cell<bool>>(simd, PhantomData);
                // SAFETY: the caller's promise.
                unsafe {
                    if const { Self::doublings(S::REGISTERS) == 0 } {
                        Self::run(lanes, alarm, span, start, end)
                    } else if const { Self::doublings(S::REGISTERS) == 1 } {
                        Self::run(Pair(lanes), alarm, span, start, end)
                    } else {
                        Self::run(Pair(Pair(lanes)), alarm, span, start, end)
                    }
                }
            },
        )
    }

    #[inline(always)]
    unsafe fn run<L: Lanes>(
        lanes: L,
        alarm: L::Alarm,
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize {
        const { assert!(MAX_LANES.is_multiple_of(L::COUNT)) };
        let (inputs, outputs) =
            span.streams[..K::Inputs::LENGTH + K::Outputs::LENGTH].split_at(K::Inputs::LENGTH);
        let (inputs, outputs) = (K::Inputs::streams(inputs), K::Outputs::streams(outputs));
        let step = K::prepared(
            Context::with_alarm(lanes, alarm),
            K::Params::splat(lanes, span.params),
        );
        let mut position = start;
        while position + L::COUNT <= end {
            // SAFETY: these lanes are before the end, and the caller vouches for the streams.
            unsafe {
                let results = step(K::Inputs::load(lanes, inputs, position));
                if alarm.is_raised() {
                    break;
                }
                K::Outputs::store(results, outputs, position);
            }
            position += L::COUNT;
        }
        position
    }
}

const fn has_f64(dtypes: &[DType]) -> bool {
    match dtypes {
        [] => false,
        [first, rest @ ..] => first.is(DType::F64) || has_f64(rest),
    }
}

const fn all_wide(dtypes: &[DType]) -> bool {
    match dtypes {
        [] => true,
        [first, rest @ ..] => first.size() == 8 && all_wide(rest),
    }
}
