//! What a kernel computes, and from what.

use super::tables::{self, Table};
use crate::DType;
use crate::ir::form::{Form, Port, PortKind};
use crate::ir::{Op, Role, TableLeaf};

/// Where a kernel's input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    /// Memory that holds this dtype.
    Tensor(DType),
    /// The arguments.
    Scalar,
    /// The element's position.
    Index,
    /// The table that has this handle.
    OfTable(usize, TableLeaf),
}

/// Everything that decides a kernel's source, apart from its op.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// What it computes.
    pub form: Form,
    /// The dtype of each type parameter.
    pub types: Vec<DType>,
    /// Where each of the form's parameters comes from.
    pub inputs: Vec<OperandKind>,
    /// What each result is stored as, if it is stored.
    pub outputs: Vec<Option<DType>>,
    /// The op's tables. The `inputs` have their leaves as scalars.
    pub tables: Vec<Table>,
}

impl Spec {
    /// A form of the op, with every operand that can be a tensor one of its own type.
    pub fn new(op: &Op, form: Form, types: &[DType]) -> Self {
        let signature = form.of(&op.signature);
        let input = |port: Port| match port.role() {
            Some(Role::Param) => OperandKind::Scalar,
            Some(Role::Index) => OperandKind::Index,
            _ => OperandKind::Tensor(port.ty.at(types)),
        };
        let output = |port: Port| Some(port.ty.at(types));
        Self {
            form,
            types: types.to_vec(),
            inputs: signature.inputs().map(input).collect(),
            outputs: signature.outputs().map(output).collect(),
            tables: Table::all(op, types),
        }
    }

    /// The same, of the op's value.
    pub fn plain(op: &Op, types: &[DType]) -> Self {
        Self::new(op, Form::Value, types)
    }

    /// The inputs, and then the outputs.
    pub(super) fn slots(&self, op: &Op) -> Vec<Slot> {
        let slot = |(position, port): (usize, Port)| {
            let output = position.checked_sub(self.inputs.len());
            Slot {
                position,
                operand: match port.kind {
                    PortKind::Updated(arg) => arg,
                    _ => position,
                },
                name: output.map_or_else(|| format!("in{position}"), |at| format!("out{at}")),
                is_output: output.is_some(),
                is_param: port.role() == Some(Role::Param),
                kind: match output {
                    Some(at) => self.outputs[at].map(OperandKind::Tensor),
                    None => tables::kind_of(&self.tables, position).or(Some(self.inputs[position])),
                },
                compute: port.ty.at(&self.types).compute(),
            }
        };
        let ports = self.form.of(&op.signature).ports();
        ports.enumerate().map(slot).collect()
    }
}

/// An input or an output of a kernel.
#[derive(Clone)]
pub(super) struct Slot {
    /// Among the inputs and then the outputs.
    pub position: usize,
    /// The same, except that an updated argument's output has the position of its input.
    pub operand: usize,
    /// Its name in the source.
    pub name: String,
    pub is_output: bool,
    /// Whether it is a `#[param]`.
    pub is_param: bool,
    /// `None` for an output that isn't stored.
    pub kind: Option<OperandKind>,
    /// The type that the op's function has it in.
    pub compute: DType,
}

impl Slot {
    /// What it is stored as, if it is a tensor.
    pub fn stored(&self) -> Option<DType> {
        match self.kind? {
            OperandKind::Tensor(dtype) => Some(dtype),
            OperandKind::Scalar | OperandKind::Index | OperandKind::OfTable(..) => None,
        }
    }

    /// Whether it has strides, as a tensor and the index do.
    pub fn has_offset(&self) -> bool {
        matches!(self.kind, Some(OperandKind::Tensor(_) | OperandKind::Index))
    }
}
