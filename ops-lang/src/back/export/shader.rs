//! A standalone shader, in the terms that every target shares.

use super::layout::{Buffer, EntryPoint, Field, Holds, Layout};
use crate::back::wgsl::{self, Meaning};
use crate::ir::Op;

pub(super) fn file(op: &Op, layout: &Layout) -> (String, Vec<EntryPoint>) {
    let shader = wgsl::standalone(op, &layout.spec);
    let field = |field: &wgsl::Field| {
        let (holds, slot) = match field.meaning {
            Meaning::Count => (Holds::Count, None),
            Meaning::Zero => (Holds::Zero, None),
            Meaning::Rank => (Holds::Rank, None),
            Meaning::Sizes => (Holds::Sizes, None),
            Meaning::Scalar(slot) => (Holds::Value, Some(slot)),
            Meaning::Offset(slot) | Meaning::FirstIndex(slot) => (Holds::First, Some(slot)),
            Meaning::Strides(slot) => (Holds::Strides, Some(slot)),
            other => unreachable!("no standalone shader has {other:?}"),
        };
        Field {
            holds,
            operand: slot.map(|slot| layout.operand(slot)),
            offset: field.offset,
            dtype: field.dtype,
            length: field.length,
        }
    };
    // The wiring has a list of bindings for each input, and then for each output.
    let operands = (0..layout.spec.inputs.len()).chain(layout.outputs.iter().copied());
    let mut buffers = Vec::<Buffer>::new();
    for (operand, bindings) in operands.zip(&shader.wiring.operands) {
        if let (&[binding], true) = (
            bindings.as_slice(),
            buffers.iter().all(|buffer| buffer.operand != operand),
        ) {
            buffers.push(Buffer {
                operand,
                binding: binding as u32,
                is_writable: shader.wiring.buffers[binding - 1].is_written,
            });
        }
    }
    let entry_point = |entry: &wgsl::EntryPoint| {
        let is_read = |field: &Field| {
            entry.is_strided || !matches!(field.holds, Holds::Rank | Holds::Sizes | Holds::Strides)
        };
        EntryPoint {
            name: entry.name.clone(),
            is_strided: entry.is_strided,
            group_size: wgsl::WORKGROUP_SIZE,
            elements_per_thread: Some(entry.elements_per_thread),
            argument_binding: Some(0),
            argument_bytes: shader.arguments.bytes(),
            fields: shader
                .arguments
                .fields
                .iter()
                .map(field)
                .filter(is_read)
                .collect(),
            buffers: buffers.clone(),
        }
    };
    let entry_points = shader.entry_points.iter().map(entry_point).collect();
    (shader.source, entry_points)
}
