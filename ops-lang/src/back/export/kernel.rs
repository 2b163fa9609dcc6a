//! A file that holds an op's kernels for one choice of types.

use super::requirements::{Requirement, requirements};
use super::{Target, link_for};
use crate::DType;
use crate::back::{EntryPoint, Spec, cuda, metal, wgsl};
use crate::ir::form::{Form, Port};
use crate::ir::{Op, Role};
use bumpalo::Bump;

/// A standalone file, and how to launch what it holds.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Kernel {
    /// The file's text.
    pub source: String,
    /// Whether it computes in f64, which not every device can.
    pub uses_f64: bool,
    /// What its fields and buffers refer to by position. An updated argument is here once.
    pub operands: Vec<NamedOperand>,
    /// What its parameters must meet, which it doesn't check.
    pub requirements: Vec<Requirement>,
    /// One for runs of elements, and one for any strides.
    pub entry_points: Vec<EntryPoint>,
}

/// Something that a kernel takes or gives.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct NamedOperand {
    /// An argument's name, or one like `dy`, `out` or `d_x`.
    pub name: String,
    /// `None` for an output.
    pub role: Option<Role>,
    /// What a tensor stores, or what a scalar is computed in.
    pub dtype: DType,
}

/// The arguments of an op, then any `dy`, and then the outputs that aren't arguments.
pub fn operands(op: &Op, form: Form, types: &[DType]) -> Vec<NamedOperand> {
    let signature = form.of(&op.signature);
    let operand = |port: Port| NamedOperand {
        name: signature.name(port),
        role: port.role(),
        dtype: match port.role() {
            Some(Role::Param) => port.ty.at(types).compute(),
            _ => port.ty.at(types),
        },
    };
    signature.operands().map(operand).collect()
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
    let mut linked = link_for(&arena, op, &Spec::new(op, form, types), target)?;
    linked.hoist(&arena);
    let (source, mut entry_points) = match target {
        Target::Cuda => cuda::standalone(&linked, name),
        Target::Msl => metal::standalone(&linked, name)?,
        Target::Wgsl => wgsl::standalone(&linked),
    };
    for field in (entry_points.iter_mut()).flat_map(|entry| &mut entry.arguments.fields) {
        field.operand = field.operand.map(|slot| linked.slots[slot].operand);
    }
    Ok(Kernel {
        source,
        uses_f64: linked.uses_f64(),
        operands: operands(op, form, types),
        requirements: requirements(op, types),
        entry_points,
    })
}
