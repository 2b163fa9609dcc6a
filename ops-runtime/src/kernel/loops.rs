//! Chooses the loops that a kernel is compiled to.
//!
//! The choice is made in constants. In a function, rustc would also analyse each loop that isn't chosen.

use super::part_loop::CHEAP_PART;
use super::vector_loop::{self, Body, GRANULE, InstructionSet, Once, Twice, VectorLoop};
use crate::lanes::TypeList;
use crate::lanes::mask::{Masks32, Masks64};
use fearless_simd::SimdBase;
use opsmith_lang::DType;
use std::marker::PhantomData;

/// A kernel's loops for one instruction set.
#[derive(Clone, Copy)]
pub struct Loops {
    pub fast: Option<VectorLoop>,
    /// The fast loop of its [summing](Body::Summing) form.
    pub summing: Option<VectorLoop>,
    /// A multiple of the lanes of them all.
    pub lanes: usize,
    pub full: VectorLoop,
    /// Fast loops on f16 and on bf16, for the streams that step.
    pub halves: Option<[VectorLoop; 2]>,
}

impl Loops {
    const fn only(full: VectorLoop) -> Self {
        Self {
            fast: None,
            summing: None,
            lanes: GRANULE,
            full,
            halves: None,
        }
    }
}

/// In the order of `Isa`.
pub type AllLoops = [Loops; 4];

pub(crate) struct Compiled<B>(PhantomData<B>);

impl<B: Body> Compiled<B> {
    /// AVX-512 borrows AVX2's full loop. A debug build has one loop for each instruction set.
    #[cfg(target_arch = "x86_64")]
    pub const LOOPS: &'static AllLoops = &{
        use fearless_simd::{Avx2, Avx512, Sse2};
        let baseline = Loops::only(vector_loop::full::<B, Sse2>);
        let mut avx2 = Loops::only(vector_loop::full::<B, Avx2>);
        if !cfg!(debug_assertions) {
            avx2 = Self::with_fast::<Avx2>(avx2);
            avx2.halves = B::HALF_LOOPS;
        }
        let avx512 = match option_env!("OPSMITH_WITHOUT_AVX512") {
            Some(_) => avx2,
            None => Self::with_fast::<Avx512>(avx2),
        };
        [baseline, baseline, avx2, avx512]
    };

    #[cfg(not(target_arch = "x86_64"))]
    pub const LOOPS: &'static AllLoops = &{
        let baseline = Loops::only(vector_loop::one_by_one::<B>);
        #[cfg(target_arch = "aarch64")]
        let neon = Self::with_fast::<fearless_simd::Neon>(Loops::only(
            vector_loop::full::<B, fearless_simd::Neon>,
        ));
        #[cfg(not(target_arch = "aarch64"))]
        let neon = baseline;
        [baseline, neon, baseline, baseline]
    };

    /// Whether its values take two machine vectors each.
    const IS_WIDE: bool = B::Inputs::DTYPES.count(&[DType::F64]) > 0
        || B::Outputs::DTYPES.count(&[DType::F64, DType::I64, DType::U64]) == B::Outputs::LENGTH;

    /// How many machine vectors a fast loop should give each value. A long body has enough to
    /// overlap already, and would only spill registers. But nothing overlaps across calls.
    const fn vectors(registers: usize) -> u32 {
        /// Wide values fill the registers sooner, so from this cost they get two vectors, and not four.
        const SHORT_WIDE_BODY: u64 = 300;
        /// Below this cost a body mostly waits for its own results, and four vectors fill the gaps.
        const SHORT_BODY: u64 = 400;
        /// From this cost even a second vector spills more than it overlaps.
        const LONG_BODY: u64 = 1200;
        match (registers, B::COST) {
            // Then a row of 32 is a whole line.
            (_, ..=CHEAP_PART) if B::HELD.is_some() => 2,
            (32.., _) if B::IS_MOSTLY_CALLS => 4,
            _ if B::IS_MOSTLY_CALLS => 2,
            (_, LONG_BODY..) => 1,
            (32.., SHORT_WIDE_BODY..) if Self::IS_WIDE => 2,
            (..32, ..=CHEAP_PART) if !Self::IS_WIDE => 2,
            (_, ..SHORT_BODY) => 4,
            _ => 2,
        }
    }

    const fn with_fast<S: InstructionSet>(loops: Loops) -> Loops {
        let (fast, interleaved): (VectorLoop, usize) =
            match (Self::IS_WIDE, Self::vectors(S::REGISTERS)) {
                _ if !B::HAS_LONG_RUNS => return loops,
                // Interleaving would gain a debug build only stack.
                _ if cfg!(debug_assertions) => (S::fast::<B, Masks32<S>, Once>, 1),
                (false, 1) => (S::fast::<B, Masks32<S>, Once>, 1),
                (false, 2) => (S::fast::<B, Masks32<S>, Twice<Once>>, 2),
                (false, _) => (S::fast::<B, Masks32<S>, Twice<Twice<Once>>>, 4),
                (true, ..=2) => (S::fast::<B, Masks64<S>, Once>, 1),
                (true, _) => (S::fast::<B, Masks64<S>, Twice<Once>>, 2),
            };
        Loops {
            fast: Some(fast),
            summing: match interleaved {
                _ if B::SUMMED == 0 || Self::IS_WIDE || cfg!(debug_assertions) => None,
                1 => Some(S::fast::<B::Summing, Masks32<S>, Once>),
                _ => Some(S::fast::<B::Summing, Masks32<S>, Twice<Once>>),
            },
            lanes: (interleaved * S::f32s::LEN).next_multiple_of(GRANULE),
            ..loops
        }
    }
}
