//! Keeps the interleaved vectors of a polynomial in step, on AVX2.
//!
//! To save registers, LLVM would finish one vector's long chain of `mul_add`s before it began the next. A processor
//! can't look far enough ahead to overlap those, so each step would wait for the one before.

use super::{Lanes, Register};

/// The same register, whose machine vectors must all be ready at one place in the code. That costs no instruction.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn in_lockstep<L: Lanes, R: Register<L>>(register: R) -> R {
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    if const { L::VECTOR_BYTES == 32 } {
        use std::mem::transmute_copy;
        // SAFETY: the lanes show that the machine has AVX2, and a register of this size is so many vectors of numbers.
        unsafe {
            if const { size_of::<R>() == 64 } {
                return transmute_copy(&avx2::two(transmute_copy(&register)));
            } else if const { size_of::<R>() == 128 } {
                return transmute_copy(&avx2::four(transmute_copy(&register)));
            }
        }
    }
    register
}

#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
mod avx2 {
    use std::arch::asm;
    use std::arch::x86_64::__m256;

    macro_rules! ties {
        ($($name:ident $count:literal: $($vector:ident)*;)*) => {$(
            #[target_feature(enable = "avx")]
            #[inline]
            pub fn $name([$(mut $vector),*]: [__m256; $count]) -> [__m256; $count] {
                // SAFETY: it is only a comment.
                unsafe {
                    asm!(
                        concat!("/*", $(" {", stringify!($vector), "}",)* " */"),
                        $($vector = inout(ymm_reg) $vector,)*
                        options(pure, nomem, nostack, preserves_flags),
                    )
                };
                [$($vector),*]
            }
        )*};
    }

    ties! {
        two 2: a b;
        four 4: a b c d;
    }
}
