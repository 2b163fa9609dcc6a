//! The handle on the host.

use super::isa::Isa;
use crate::Result;
use crate::error::During;

/// The host's memory and processor. Large calls use the threads of the caller's rayon pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cpu;

impl Cpu {
    /// The instruction set that ops use: `"avx512"`, `"avx2"`, `"neon"` or `"baseline"`.
    ///
    /// It is the best that the machine has, unless the variable `OPSMITH_ISA` names a lower one.
    pub fn instruction_set() -> Result<&'static str> {
        Isa::current()
            .map(|isa| isa.get().name())
            .during("instruction_set")
    }
}
