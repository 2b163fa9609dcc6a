//! Source that stands alone, for use without the runtime: whole kernels, and functions to paste.

mod formula;
mod function;
mod kernel;
mod requirements;
mod rows;

use super::linked::Linked;
use super::{Spec, wgsl};
use crate::ir::Op;
use crate::middle::overflow;
use bumpalo::Bump;
use std::fmt;

pub use function::function;
pub use kernel::{Kernel, NamedOperand, kernel, operands};
pub use requirements::Requirement;

/// A language that kernels are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Target {
    /// CUDA C++ 17, which needs no headers.
    Cuda,
    /// The WebGPU Shading Language. A module with f64 must start with `enable wgpu_f64;`, and runs
    /// only on wgpu.
    Wgsl,
    /// The Metal Shading Language. It has no f64.
    #[doc(alias = "Metal")]
    Msl,
}

#[doc(hidden)]
impl Target {
    pub const ALL: &[Self] = &[Self::Cuda, Self::Wgsl, Self::Msl];

    /// Its name in `ops.toml`.
    pub const fn name(self) -> &'static str {
        ["cuda", "wgsl", "msl"][self as usize]
    }

    /// The extension of its files.
    pub const fn extension(self) -> &'static str {
        ["cu", "wgsl", "metal"][self as usize]
    }

    fn check_f64(self, uses_f64: bool) -> Result<(), String> {
        match self {
            Self::Msl if uses_f64 => Err(format!("{self} has no f64")),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Links a form of an op, or says why the target can't have it.
fn link_for<'a>(
    arena: &'a Bump,
    op: &'a Op<'a>,
    spec: &Spec,
    target: Target,
) -> Result<Linked<'a>, String> {
    let linked = Linked::new(arena, op, spec);
    overflow::check(&linked.instances)?;
    target.check_f64(linked.uses_f64())?;
    if target == Target::Wgsl {
        wgsl::check_size(&linked.instances, false)?;
    }
    Ok(linked)
}
