//! Hides from LLVM that a truth came from comparing floats, on 64-bit Arm.
//!
//! It would turn `a > c | b > c` into `max(a, b) > c`. That `max` is a NaN if either is a signalling one, so such
//! an element would hide a rare branch from another.

/// The same bool, or the same mask of one machine vector. That costs no instruction.
#[inline(always)]
pub(super) fn opaque<Truth: Copy>(truth: Truth) -> Truth {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: each block is only a comment, on a value of the truth's own size.
    unsafe {
        use std::arch::{aarch64::uint32x4_t, asm};
        use std::mem::transmute_copy;
        if const { size_of::<Truth>() == size_of::<uint32x4_t>() } {
            let mut mask: uint32x4_t = transmute_copy(&truth);
            asm!("/* {0:v} */", inout(vreg) mask, options(pure, nomem, nostack, preserves_flags));
            return transmute_copy(&mask);
        } else if const { size_of::<Truth>() == 1 } {
            let mut byte: u8 = transmute_copy(&truth);
            asm!("/* {0:w} */", inout(reg) byte, options(pure, nomem, nostack, preserves_flags));
            return transmute_copy(&byte);
        }
    }
    truth
}
