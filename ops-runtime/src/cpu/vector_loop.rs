//! The only CPU code that is compiled for each kernel: a loop over whole vectors.

use super::isa::Isa;
use crate::kernel::Kernel;
use crate::lanes::{Context, Lanes, MAX_LANES, Native, Pair, Row, Stream};
use fearless_simd::{Level, Simd};
use opsmith_lang::{DType, Number};

/// What a loop works on.
pub struct Span<'s> {
    pub params: &'s [Number],
    /// The kernel's inputs and then its outputs.
    pub streams: &'s [Stream],
    /// A multiple of [`MAX_LANES`].
    pub count: usize,
}

/// Runs a kernel over a span. Each stream must hold the kernel's type, and be valid for `count`
/// elements, or for [`MAX_LANES`] if its step is 0.
pub type VectorLoop = unsafe fn(Isa, &Span);

/// # Safety
/// See [`VectorLoop`].
pub(crate) unsafe fn dispatch<K: Kernel<F, Types>, F, Types: Row>(isa: Isa, span: &Span) {
    let level = Level::new();
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        match (isa, level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            (Isa::Avx512, Some(simd), _, _) => return interleaved::<K, F, Types, _>(simd, span),
            (Isa::Avx2, _, Some(simd), _) => return interleaved::<K, F, Types, _>(simd, span),
            (_, _, _, Some(simd)) => return run::<K, F, Types, _>(Native(simd), span),
            _ => {}
        }
        #[cfg(target_arch = "aarch64")]
        if let (Isa::Neon, Some(simd)) = (isa, level.as_neon()) {
            return interleaved::<K, F, Types, _>(simd, span);
        }
        // Every x86-64 has SSE2, so there this loop needn't be compiled.
        if const { !cfg!(target_arch = "x86_64") } {
            run::<K, F, Types, _>(crate::lanes::One {}, span);
        }
    }
}

const fn has_64_bits(dtypes: &[DType]) -> bool {
    match dtypes {
        [] => false,
        [first, rest @ ..] => first.size() == 8 || has_64_bits(rest),
    }
}

/// Runs two vectors at once. A 64-bit value is two already, and a debug build would gain only stack.
unsafe fn interleaved<K: Kernel<F, Types>, F, Types: Row, S: Simd>(simd: S, span: &Span) {
    // SAFETY: the caller's promise.
    unsafe {
        if const {
            cfg!(debug_assertions)
                || has_64_bits(K::Inputs::DTYPES.as_slice())
                || has_64_bits(K::Outputs::DTYPES.as_slice())
        } {
            run::<K, F, Types, _>(Native(simd), span);
        } else {
            run::<K, F, Types, _>(Pair(Native(simd)), span);
        }
    }
}

#[inline(never)]
unsafe fn run<K: Kernel<F, Types>, F, Types: Row, L: Lanes>(lanes: L, span: &Span) {
    const { assert!(MAX_LANES.is_multiple_of(L::COUNT)) };
    lanes.enable(
        #[inline(always)]
        || {
            let (inputs, outputs) = span.streams.split_at(K::Inputs::LENGTH);
            let (inputs, outputs) = (K::Inputs::streams(inputs), K::Outputs::streams(outputs));
            let (params, count) = (K::Params::splat(lanes, span.params), span.count);
            let mut position = 0;
            while position < count {
                // SAFETY: the count is a multiple of the lanes, and the caller vouches for the streams.
                unsafe {
                    let results = K::step(
                        Context::all(lanes),
                        params,
                        K::Inputs::load(lanes, inputs, position),
                    );
                    K::Outputs::store(results, outputs, position);
                }
                position += L::COUNT;
            }
        },
    );
}
