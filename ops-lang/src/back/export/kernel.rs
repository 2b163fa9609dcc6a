//! A file that holds an op's kernels for one choice of types.

use super::layout::{EntryPoint, Holds, Layout, NamedOperand};
use super::{Target, link_for, msl, shader};
use crate::DType;
use crate::back::cuda::{self, Traversal};
use crate::back::identifier;
use crate::back::wgsl::{AXES, uses_f64};
use crate::ir::Op;
use crate::ir::form::Form;
use bumpalo::Bump;

/// A standalone file, and how to launch what it holds.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Kernel {
    /// The file's text.
    pub source: String,
    /// Whether it computes in f64, which not every device can.
    pub uses_f64: bool,
    /// What its fields and buffers refer to by position.
    pub operands: Vec<NamedOperand>,
    /// One for runs of elements, and one for any strides.
    pub entry_points: Vec<EntryPoint>,
}

/// The kernels of one form of an op, or why the target can't have them.
pub fn kernel(
    op: &Op,
    form: Form,
    types: &[DType],
    target: Target,
    name: &str,
) -> Result<Kernel, String> {
    let arena = Bump::new();
    let (instances, layout) = (
        link_for(&arena, op, form, types, target)?,
        Layout::new(op, form, types),
    );
    let strided = Traversal::Strided {
        axes: AXES,
        wide: true,
    };
    let kernels = [("contiguous", Traversal::Contiguous), ("strided", strided)]
        .map(|(suffix, traversal)| (format!("op_{}_{suffix}", identifier(name)), traversal));
    let (source, entry_points) = match target {
        Target::Cuda => {
            let source = cuda::named_source(op, &layout.spec, &kernels);
            (
                source,
                kernels
                    .map(|(name, traversal)| layout.words(name, traversal, Holds::Address))
                    .into(),
            )
        }
        Target::Msl => msl::file(&instances, &layout, kernels)?,
        Target::Wgsl => shader::file(op, &layout),
    };
    Ok(Kernel {
        source,
        uses_f64: uses_f64(&instances),
        operands: layout.operands,
        entry_points,
    })
}
