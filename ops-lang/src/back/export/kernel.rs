//! A file that holds an op's kernels for one choice of types.

use super::requirements::{Requirement, requirements};
use super::{Target, link_for, rows};
use crate::DType;
use crate::back::spec::Slot;
use crate::back::{EntryPoint, Spec, cuda, metal, wgsl};
use crate::ir::form::{Form, Port, PortKind};
use crate::ir::{Arg, Op, Role, TableLeaf};
use bumpalo::Bump;

/// A standalone file, and how to launch what it holds.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Kernel {
    /// The file's text.
    pub source: String,
    /// Whether it computes in f64, which not every device can.
    pub uses_f64: bool,
    /// What its fields and buffers refer to by position. An updated argument is here once, as is a table.
    pub operands: Vec<NamedOperand>,
    /// What its parameters must meet, which it doesn't check.
    pub requirements: Vec<Requirement>,
    /// One for runs of elements, and one for any strides. A row op has only the latter, as has an op with an
    /// index along one axis.
    pub entry_points: Vec<EntryPoint>,
}

impl Kernel {
    /// Whether it is a row op's.
    pub fn is_over_rows(&self) -> bool {
        self.operands.iter().any(|operand| operand.is_row)
    }
}

/// What a target has printed, with fields that still refer to slots.
pub(super) struct Printed {
    pub source: String,
    pub entry_points: Vec<EntryPoint>,
    pub slots: Vec<Slot>,
    pub uses_f64: bool,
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
    /// Whether it has one value for each row.
    pub is_per_row: bool,
    /// Whether it is the row's length, which is a parameter, or the position in the row, which is an index.
    pub is_row: bool,
    /// Whether it is a table, which has the role of a parameter.
    pub is_table: bool,
    /// The one axis that an index counts along, if it has one.
    pub axis: Option<i32>,
}

/// The argument that a port is, if it is one.
fn argument<'o>(op: &'o Op, port: Port) -> Option<&'o Arg<'o>> {
    match port.kind {
        PortKind::Argument(arg, _) => Some(&op.signature.args[arg]),
        _ => None,
    }
}

/// Whether it follows a table's first leaf, which stands for the whole of it.
fn is_later_leaf(arg: &Arg) -> bool {
    arg.of_table.is_some_and(|leaf| leaf != TableLeaf::Missing)
}

/// The arguments of an op, then any `dy`, and then the outputs that aren't arguments.
pub fn operands(op: &Op, form: Form, types: &[DType]) -> Vec<NamedOperand> {
    let signature = form.of(&op.signature);
    let is_table = |port| argument(op, port).is_some_and(|arg| arg.of_table.is_some());
    let operand = |port: Port| NamedOperand {
        is_table: is_table(port),
        axis: argument(op, port).and_then(|arg| arg.axis),
        name: signature.name(port),
        is_per_row: port.is_per_row,
        is_row: matches!(port.kind, PortKind::Argument(arg, _) if op.signature.is_row(arg)),
        role: port.role(),
        dtype: match port.role() {
            Some(Role::Param) if !is_table(port) => port.ty.at(types).compute(),
            _ => port.ty.at(types),
        },
    };
    let named = signature
        .operands()
        .filter(|&port| !argument(op, port).is_some_and(is_later_leaf));
    named.map(operand).collect()
}

/// The kernels of one form of an op, or why the target can't have them.
pub fn kernel(
    op: &Op,
    form: Form,
    types: &[DType],
    target: Target,
    name: &str,
) -> Result<Kernel, String> {
    let mut printed = match op.signature.row {
        Some(_) => rows::print(op, form, types, target, name)?,
        None => print(op, form, types, target, name)?,
    };
    let earlier = |port: usize| op.signature.args.iter().take(port);
    let position = |port: usize| port - earlier(port).filter(|arg| is_later_leaf(arg)).count();
    for entry in &mut printed.entry_points {
        for field in &mut entry.arguments.fields {
            let of_slot = field.operand.map(|slot| printed.slots[slot].operand);
            let of_table = field
                .table
                .and_then(|handle| op.signature.tables().nth(handle));
            field.operand = of_slot.or(of_table).map(position);
        }
        (entry.buffers.iter_mut()).for_each(|buffer| buffer.operand = position(buffer.operand));
    }
    Ok(Kernel {
        source: printed.source,
        uses_f64: printed.uses_f64,
        operands: operands(op, form, types),
        requirements: requirements(op, types),
        entry_points: printed.entry_points,
    })
}

fn print(
    op: &Op,
    form: Form,
    types: &[DType],
    target: Target,
    name: &str,
) -> Result<Printed, String> {
    let arena = Bump::new();
    let mut linked = link_for(&arena, op, &Spec::new(op, form, types), target)?;
    linked.hoist(&arena);
    let (source, entry_points) = match target {
        Target::Cuda => cuda::standalone(&linked, name),
        Target::Msl => metal::standalone(&linked, name)?,
        Target::Wgsl => wgsl::standalone(&linked),
    };
    Ok(Printed {
        source,
        entry_points,
        uses_f64: linked.uses_f64(),
        slots: linked.slots,
    })
}
