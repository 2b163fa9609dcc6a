//! What a launcher must know of a kernel, in the same terms for every target.

use crate::DType;
use crate::back::cuda::{self, Meaning, Slot, Traversal};
use crate::back::{self, Spec};
use crate::ir::form::{Form, Port};
use crate::ir::{Op, Role};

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

/// One way to launch a kernel.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct EntryPoint {
    /// The function's name.
    pub name: String,
    /// Whether it takes sizes and strides, rather than runs of elements.
    pub is_strided: bool,
    /// The threads in a block or a workgroup.
    pub group_size: u32,
    /// How many elements one thread takes, unless any number of threads will do.
    pub elements_per_thread: Option<usize>,
    /// Where its block of arguments is bound, unless that is passed by value.
    pub argument_binding: Option<u32>,
    /// The size of that block.
    pub argument_bytes: usize,
    /// The members of that block.
    pub fields: Vec<Field>,
    /// The tensors that are bound, rather than given by address.
    pub buffers: Vec<Buffer>,
}

/// A member of a block of arguments.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Field {
    /// What it holds.
    pub holds: Holds,
    /// The position of the operand that it is about, if any.
    pub operand: Option<usize>,
    /// In bytes.
    pub offset: usize,
    /// The type of an item.
    pub dtype: DType,
    /// The number of items, which are adjacent.
    pub length: usize,
}

/// What a [`Field`] holds. Axes are innermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Holds {
    /// The product of the sizes.
    Count,
    /// The number of axes.
    Rank,
    /// The size of each axis.
    Sizes,
    /// The address of a tensor's first element.
    Address,
    /// The position of a tensor's first element in its buffer, or the first element's index.
    First,
    /// A parameter.
    Value,
    /// The step along each axis, in elements.
    Strides,
    /// Zero, which the shader's compiler mustn't know of.
    Zero,
}

/// A tensor's place among the bindings.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Buffer {
    /// The operand's position.
    pub operand: usize,
    /// The binding's number.
    pub binding: u32,
    /// Whether it is bound as writable.
    pub is_writable: bool,
}

/// The arguments of an op, then any `dy`, and then the outputs that aren't arguments.
pub fn operands(op: &Op, form: Form, types: &[DType]) -> Vec<NamedOperand> {
    let signature = form.of(&op.signature);
    let operand = |port: Port| {
        let stored = port.ty.at(types);
        NamedOperand {
            name: signature.name(port),
            role: port.role(),
            dtype: match port.role() {
                Some(Role::Param) => stored.compute(),
                _ => stored,
            },
        }
    };
    signature
        .inputs()
        .chain(signature.results())
        .map(operand)
        .collect()
}

/// A kernel's [`Spec`], with the operand that each of its slots is.
pub(super) struct Layout {
    pub spec: Spec,
    pub operands: Vec<NamedOperand>,
    /// The operand of each output. Input `n` is operand `n`.
    pub outputs: Vec<usize>,
}

impl Layout {
    pub fn new(op: &Op, form: Form, types: &[DType]) -> Self {
        let operands = operands(op, form, types);
        let roles: Vec<_> = operands
            .iter()
            .map(|operand| operand.role)
            .enumerate()
            .collect();
        let with = |role| {
            roles
                .iter()
                .filter(move |each| each.1 == role)
                .map(|each| each.0)
        };
        let outputs: Vec<_> = with(None).chain(with(Some(Role::Updated))).collect();
        let input = |operand: &NamedOperand| {
            Some(match operand.role? {
                Role::Input | Role::Updated => back::OperandKind::Tensor(operand.dtype),
                Role::Param => back::OperandKind::Scalar,
                Role::Index => back::OperandKind::Index,
            })
        };
        let spec = Spec {
            form,
            types: types.to_vec(),
            inputs: operands.iter().filter_map(input).collect(),
            outputs: outputs.iter().map(|&at| Some(operands[at].dtype)).collect(),
        };
        Self {
            spec,
            operands,
            outputs,
        }
    }

    pub fn operand(&self, slot: Slot) -> usize {
        match slot {
            Slot::Input(position) => position,
            Slot::Output(position) => self.outputs[position],
        }
    }

    /// An entry point that takes CUDA's struct, whose addresses hold what `place` says.
    pub fn words(&self, name: String, traversal: Traversal, place: Holds) -> EntryPoint {
        let field = |field: cuda::Field| {
            let (holds, slot, dtype) = match field.meaning {
                Meaning::Count => (Holds::Count, None, DType::U64),
                Meaning::Rank => (Holds::Rank, None, DType::U64),
                Meaning::Sizes => (Holds::Sizes, None, DType::U64),
                Meaning::Address(slot, _) => (place, Some(slot), DType::U64),
                Meaning::FirstIndex(slot) => (Holds::First, Some(slot), DType::U64),
                Meaning::Scalar(slot) => (
                    Holds::Value,
                    Some(slot),
                    self.operands[self.operand(slot)].dtype,
                ),
                Meaning::Strides(slot) => (Holds::Strides, Some(slot), DType::I64),
                other => unreachable!("no exported traversal has {other:?}"),
            };
            Field {
                holds,
                operand: slot.map(|slot| self.operand(slot)),
                offset: field.offset,
                dtype,
                length: field.words,
            }
        };
        EntryPoint {
            name,
            is_strided: traversal != Traversal::Contiguous,
            group_size: cuda::BLOCK_THREADS,
            elements_per_thread: None,
            argument_binding: None,
            argument_bytes: 8 * cuda::argument_words(&self.spec, traversal),
            fields: cuda::argument_fields(&self.spec, traversal)
                .into_iter()
                .map(field)
                .collect(),
            buffers: Vec::new(),
        }
    }
}
