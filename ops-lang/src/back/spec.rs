//! What a kernel computes, and from what.

use crate::DType;
use crate::ir::form::Form;
use crate::ir::{Op, Role};

/// Where a kernel's input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    /// Memory that holds this dtype.
    Tensor(DType),
    /// The arguments.
    Scalar,
    /// The element's position.
    Index,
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
}

impl Spec {
    /// The op's value, with every input a tensor of its own type.
    pub fn plain(op: &Op, types: &[DType]) -> Self {
        let operand = |arg: &crate::ir::Arg| match arg.role {
            Role::Input | Role::Updated => OperandKind::Tensor(arg.ty.at(types)),
            Role::Param => OperandKind::Scalar,
            Role::Index => OperandKind::Index,
        };
        Self {
            form: Form::Value,
            types: types.to_vec(),
            inputs: op.signature.args.iter().map(operand).collect(),
            outputs: op
                .signature
                .outputs()
                .iter()
                .map(|ty| Some(ty.at(types)))
                .collect(),
        }
    }

    /// The inputs and then the stored outputs, with their names in the kernel.
    pub(super) fn operands(&self) -> impl Iterator<Item = (String, OperandKind)> {
        let inputs = self
            .inputs
            .iter()
            .enumerate()
            .map(|(position, &operand)| (format!("in{position}"), operand));
        let outputs = self
            .outputs
            .iter()
            .enumerate()
            .filter_map(|(position, dtype)| {
                Some((format!("out{position}"), OperandKind::Tensor((*dtype)?)))
            });
        inputs.chain(outputs)
    }

    pub(super) fn tensors(&self) -> impl Iterator<Item = (String, DType)> {
        self.operands().filter_map(|(name, operand)| match operand {
            OperandKind::Tensor(dtype) => Some((name, dtype)),
            OperandKind::Scalar | OperandKind::Index => None,
        })
    }
}
