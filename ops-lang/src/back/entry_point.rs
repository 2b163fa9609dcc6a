//! What a launcher must know of a kernel, in the same terms for every target.

use super::spec::Slot;
use super::{Arguments, Table, identifier};
use crate::DType;
use std::collections::BTreeMap;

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
    pub argument_binding: Option<usize>,
    /// That block.
    pub arguments: Arguments,
    /// The tensors that are bound, rather than given by address.
    pub buffers: Vec<BoundTensor>,
}

/// A tensor's place among the bindings.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct BoundTensor {
    /// The operand's position.
    pub operand: usize,
    /// What it stores.
    pub dtype: DType,
    /// The binding's number.
    pub binding: usize,
    /// Whether it is bound as writable.
    pub is_writable: bool,
}

/// A binding for each tensor and each table, in the order of the operands, after that of the arguments.
pub(super) fn bound_tensors(slots: &[Slot], tables: &[Table]) -> Vec<BoundTensor> {
    let tensors = slots
        .iter()
        .filter_map(|slot| Some((slot.operand, slot.stored()?)))
        .chain(tables.iter().map(|table| (table.arg, table.dtype)));
    let bind = |((operand, dtype), binding)| BoundTensor {
        operand,
        dtype,
        binding,
        is_writable: slots
            .iter()
            .any(|slot| slot.is_output && slot.operand == operand),
    };
    BTreeMap::from_iter(tensors)
        .into_iter()
        .zip(1..)
        .map(bind)
        .collect()
}

/// The name of the entry point for one traversal.
pub(super) fn entry_name(stem: &str, traversal: &str) -> String {
    format!("op_{}_{traversal}", identifier(stem))
}
