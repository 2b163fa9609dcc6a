//! Chooses a job's shader and packs its arguments, as the shader's own description lays them out.

use super::pipeline::{Dispatch, Pipeline};
use super::wiring::Wired;
use super::{Limit, Wgpu};
use crate::call::description::Description;
use crate::call::plan::{Job, Source};
use crate::error::Outcome;
use crate::tensor::layout::MAX_AXES;
use opsmith_lang::DType;
use opsmith_lang::back::cuda::Slot;
use opsmith_lang::back::wgsl::{self, Arguments, Meaning, Wiring};
use opsmith_lang::ir::form::Form;
use std::sync::Arc;

const _: () = assert!(MAX_AXES <= wgsl::AXES);

/// The address of an op's `static`, and the rest of what decides its shader.
pub(super) type Key = (usize, Form, &'static [DType], Wiring);

pub(super) struct Compiled {
    pipeline: Pipeline,
    arguments: Arguments,
    reports_cut_loops: bool,
}

pub(super) fn prepare(device: &Wgpu, job: &Job) -> Outcome<Dispatch> {
    let shared = &device.0;
    let spare = usize::from(shared.adapter.cuts_loops);
    let wired = Wired::new(job, shared.bindings.saturating_sub(spare));
    let Description {
        op, form, types, ..
    } = *job.description;
    let address = std::ptr::from_ref(op).addr();
    let key = (address, form, types, wired.wiring.clone());
    let compile = || compile(device, job.description, &wired.wiring).map(Arc::new);
    let compiled = shared.ops.get(&key, compile)?;

    let mut buffers = Vec::new();
    for (held, buffer) in wired.held.iter().zip(&wired.wiring.buffers) {
        buffers.push(match held {
            Some(address) => shared.buffers.get(*address),
            None if buffer.is_written => shared.gpu.storage(0)?,
            None => shared.unread.clone(),
        });
    }
    let run = run(job, &wired);
    let mut dispatch = Dispatch {
        pipeline: compiled.pipeline.clone(),
        arguments: Vec::new(),
        buffers,
        threads: job.count().div_ceil(run),
    };
    if compiled.reports_cut_loops {
        // A rehearsal that stores nothing, so that a refused call leaves its outputs untouched.
        let was_cut = shared.gpu.storage(4)?;
        dispatch.buffers.push(was_cut.clone());
        dispatch.arguments = pack(&compiled.arguments, job, &wired, run, false);
        shared.gpu.run([&dispatch])?;
        if shared.gpu.read_word(&was_cut)? != 0 {
            return Err(device.refuse(
                Limit::LoopSteps,
                format_args!("an element's loops take too many steps"),
            ));
        }
    }
    dispatch.arguments = pack(&compiled.arguments, job, &wired, run, true);
    Ok(dispatch)
}

fn compile(device: &Wgpu, description: &Description, wiring: &Wiring) -> Outcome<Compiled> {
    let (shared, Description { op, types, .. }) = (&device.0, description);
    let shader = wgsl::flexible(op, description.form, types, wiring.clone(), shared.adapter);
    if shader.uses_f64 {
        device.require_f64()?;
    }
    let written = wiring.buffers.iter().map(|buffer| buffer.is_written);
    let written: Vec<_> = written
        .chain(shader.reports_cut_loops.then_some(true))
        .collect();
    if written.len() > shared.bindings {
        let most = shared.bindings - usize::from(shader.reports_cut_loops);
        return Err(device.refuse(
            Limit::Buffers,
            format_args!(
                "the call uses {} tensors' buffers, more than {most}",
                wiring.buffers.len()
            ),
        ));
    }
    let source = match shared.options.edit {
        Some(edit) => edit(shader.source),
        None => shader.source,
    };
    Ok(Compiled {
        pipeline: Pipeline::new(&shared.gpu, source, &shader.entry_points[0].name, &written)?,
        arguments: shader.arguments,
        reports_cut_loops: shader.reports_cut_loops,
    })
}

/// The elements for one invocation: enough to fill a word of each output, if those have no gaps.
fn run(job: &Job, wired: &Wired) -> usize {
    let (dense, _) = job.dense_strides(|_| true);
    let mut narrowest = 4;
    for output in &wired.operands[wired.inputs..] {
        match output.source {
            Source::Memory(..) if *output.strides != dense => return 1,
            Source::Memory(_, dtype) => narrowest = dtype.size().min(narrowest),
            _ => {}
        }
    }
    4 / narrowest
}

fn pack(arguments: &Arguments, job: &Job, wired: &Wired, run: usize, stores: bool) -> Vec<u8> {
    let position = |slot| match slot {
        Slot::Input(input) => input,
        Slot::Output(output) => wired.inputs + output,
    };
    let operand = |slot| &wired.operands[position(slot)];
    let is_contiguous = job.sizes.len() == 1
        && wired.operands.iter().all(|operand| {
            operand.strides[0] == 1 || matches!(operand.source, Source::Scalar(_) | Source::Discard)
        });
    let rank = if is_contiguous { 0 } else { job.sizes.len() };

    let mut bytes = vec![0; arguments.bytes()];
    for field in &arguments.fields {
        let size = field.dtype.size();
        let mut put = |item: usize, value: u64| {
            bytes[field.offset + item * size..][..size]
                .copy_from_slice(&value.to_le_bytes()[..size]);
        };
        match field.meaning {
            Meaning::Zero => {}
            Meaning::Count => put(0, job.count() as u64),
            Meaning::Rank => put(0, rank as u64),
            Meaning::Run => put(0, run as u64),
            Meaning::Sizes => (0..rank).for_each(|axis| put(axis, job.sizes[axis] as u64)),
            Meaning::Strides(slot) => {
                (0..rank).for_each(|axis| put(axis, operand(slot).strides[axis] as u64));
            }
            Meaning::Offset(slot) | Meaning::FirstIndex(slot) => {
                put(0, operand(slot).offset as u64)
            }
            Meaning::Binding(Slot::Output(_)) if !stores => {}
            Meaning::Binding(slot) => put(0, wired.binding(position(slot)) as u64),
            Meaning::Scalar(slot) => {
                if let Source::Scalar(value) = operand(slot).source {
                    put(0, value.bits);
                }
            }
            Meaning::Format(slot) => {
                if let Source::Memory(_, dtype) = operand(slot).source {
                    put(0, wgsl::format_of(dtype).into());
                }
            }
        }
    }
    bytes
}
