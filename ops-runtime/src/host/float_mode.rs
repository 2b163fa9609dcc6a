//! Gives a call IEEE arithmetic, on a thread that flushes subnormals to zero or rounds another way.
//!
//! Audio hosts, libraries built with `-ffast-math` and PyTorch can all leave a thread so.

/// Whether this thread's arithmetic is the standard one.
#[inline(always)]
pub(crate) fn is_standard() -> bool {
    register::read() & register::MODE == register::STANDARD
}

/// Runs `body` with standard arithmetic, and leaves the thread's mode as it was.
#[inline(always)]
pub(crate) fn with_standard<R>(body: impl FnOnce() -> R) -> R {
    let _restore = (!is_standard()).then(Restore::after_switching);
    apart(body)
}

/// A call of its own, since the compiler thinks that arithmetic may move across a change of mode.
#[inline(never)]
fn apart<R>(body: impl FnOnce() -> R) -> R {
    body()
}

struct Restore(register::Bits);

impl Restore {
    #[cold]
    fn after_switching() -> Self {
        let own = register::read();
        register::write(own & !register::MODE | register::STANDARD);
        Self(own)
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        register::write(self.0);
    }
}

#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "x86", target_feature = "sse")
))]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    /// All of MXCSR but its flags.
    pub const MODE: Bits = 0xffc0;
    /// No traps, no flushing, and rounding to nearest.
    pub const STANDARD: Bits = 0x1f80;

    #[inline(always)]
    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: this stores the register in the variable, and does nothing else.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    pub fn write(bits: Bits) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    /// FPCR has no flags.
    pub const MODE: Bits = !0;
    pub const STANDARD: Bits = 0;

    #[inline(always)]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: this only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)) };
        bits
    }

    pub fn write(bits: Bits) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the caller came with.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

/// Other processors are taken to be in the standard mode.
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "x86", target_feature = "sse"),
    target_arch = "aarch64"
)))]
mod register {
    pub type Bits = u8;
    pub const MODE: Bits = 1;
    pub const STANDARD: Bits = 0;

    pub fn read() -> Bits {
        STANDARD
    }

    pub fn write(_: Bits) {}
}
