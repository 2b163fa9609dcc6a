//! Chooses a job's shader and packs its arguments, as the shader's own description lays them out.

use super::device::{Compiled, Wgpu};
use super::pipeline::{Dispatch, Pipeline};
use super::wiring::Wired;
use crate::call::plan::{Job, Source};
use crate::error::{Limit, Outcome};
use crate::gpu::argument_item;
use crate::kernel::description::Description;
use opsmith_lang::back::Meaning;
use opsmith_lang::back::wgsl::{self, Access, LONGEST_RUN, Shader, Wiring};
use std::sync::Arc;

/// A smaller job takes little longer than its dispatch, and isn't worth compiling a special shader for.
const FEW_ELEMENTS: usize = 1 << 14;

/// The quickest shader that suits a job.
fn choose(device: &Wgpu, job: &Job) -> Outcome<(Wired, Access, Arc<Compiled>)> {
    let shared = &device.0;
    let Description {
        op, form, types, ..
    } = *job.description;
    let shader = |Wired { wiring, .. }: &Wired, access| {
        let key = (
            std::ptr::from_ref(op).addr(),
            form,
            types,
            wiring.clone(),
            access,
        );
        shared.ops.get(&key, || {
            let shader = wgsl::elementwise(op, form, types, wiring, access, shared.adapter);
            shader
                .map(|shader| compile(device, shader, wiring, 0))
                .transpose()
        })
    };
    if job.count() >= FEW_ELEMENTS || shared.options.specialises_all {
        let wired = Wired::exact(job);
        for access in pieces(device, job, &wired)
            .into_iter()
            .chain([Access::Elements])
        {
            if let Some(compiled) = shader(&wired, access)? {
                return Ok((wired, access, compiled));
            }
        }
    }
    let spare = usize::from(shared.adapter.cuts_loops);
    let wired = Wired::new(job, shared.bindings.saturating_sub(spare));
    let compiled = shader(&wired, Access::Flexible)?;
    Ok((
        wired,
        Access::Flexible,
        compiled.expect("a flexible shader suits any op"),
    ))
}

/// Pieces, if along the first axis each tensor is a run that starts at one, or repeats an element.
fn pieces(device: &Wgpu, job: &Job, wired: &Wired) -> Option<Access> {
    let (length, mut repeated) = (wired.wiring.piece_length(), 0);
    let is_whole = |elements: isize| elements % length as isize == 0;
    for (position, operand) in wired.operands.iter().enumerate() {
        let Source::Memory(address, dtype) = operand.source else {
            continue;
        };
        // A program's own buffer may end within a piece.
        let bytes = device.0.buffers.get(address).size() as usize;
        let mut outer = operand.strides[1..job.sizes.len()].iter().copied();
        match operand.strides[0] {
            _ if !bytes.is_multiple_of(length * dtype.size()) => return None,
            0 if position < wired.inputs => repeated |= 1_u64.checked_shl(position as u32)?,
            1 if is_whole(operand.offset) && outer.all(is_whole) => {}
            _ => return None,
        }
    }
    let is_flat = job.sizes.len() == 1;
    let has_tail = !job.sizes[0].is_multiple_of(length);
    (is_flat || !has_tail).then_some(Access::Pieces {
        repeated,
        is_flat,
        has_tail,
    })
}

pub(super) fn prepare(device: &Wgpu, job: &Job) -> Outcome<Dispatch> {
    let shared = &device.0;
    let (wired, access, compiled) = choose(device, job)?;
    let (run, skips_axes) = match access {
        Access::Pieces { .. } => (wired.wiring.piece_length(), false),
        Access::Flexible | Access::Elements => (run(job, &wired), is_contiguous(job, &wired)),
    };
    let pack = |stores: bool| {
        compiled
            .arguments
            .pack(|field, axis| match (field.meaning, field.operand) {
                (Meaning::Rank, _) if skips_axes => 0,
                (Meaning::Run, _) => run as u64,
                (Meaning::Binding, Some(operand)) if operand >= wired.inputs && !stores => 0,
                _ => wired.argument(field).unwrap_or_else(|| {
                    argument_item(field, axis, &job.sizes, &wired.operands, &job.tables)
                }),
            })
    };
    let mut dispatch = Dispatch {
        pipeline: compiled.pipeline.clone(),
        arguments: Vec::new(),
        buffers: buffers(device, &wired)?,
        threads: job.count().div_ceil(run) as u64,
    };
    if compiled.reports_cut_loops {
        // A rehearsal that stores nothing, so that a refused call leaves its outputs untouched.
        let was_cut = shared.gpu.storage(4)?;
        dispatch.buffers.push(was_cut.clone());
        dispatch.arguments = pack(false);
        rehearse(device, [&dispatch], &was_cut)?;
    }
    dispatch.arguments = pack(true);
    Ok(dispatch)
}

/// Runs dispatches that store no output, and refuses the call if one sets the word `was_cut`.
pub(super) fn rehearse<'d>(
    device: &Wgpu,
    dispatches: impl IntoIterator<Item = &'d Dispatch>,
    was_cut: &wgpu::Buffer,
) -> Outcome<()> {
    device.0.gpu.run(dispatches)?;
    match device.0.gpu.read_word(was_cut)? {
        0 => Ok(()),
        _ => Err(device.refuse(
            Limit::LoopSteps,
            format_args!("an element's loops take too many steps"),
        )),
    }
}

/// What is bound for each of the wiring's buffers.
pub(super) fn buffers(device: &Wgpu, wired: &Wired) -> Outcome<Vec<wgpu::Buffer>> {
    let shared = &device.0;
    let held = wired.held.iter().zip(&wired.wiring.buffers);
    held.map(|(held, buffer)| match held {
        Some(address) => Ok(shared.buffers.get(*address)),
        None if buffer.is_written => shared.gpu.storage(0),
        None => Ok(shared.unread.clone()),
    })
    .collect()
}

/// Compiles a shader that writes so many buffers of its `own` after the wiring's, besides any report of cut loops.
pub(super) fn compile(
    device: &Wgpu,
    shader: Result<Shader, String>,
    wiring: &Wiring,
    own: usize,
) -> Outcome<Arc<Compiled>> {
    let shared = &device.0;
    let shader =
        shader.map_err(|reason| device.refuse(Limit::Operations, format_args!("{reason}")))?;
    if shader.uses_f64 {
        device.require_f64()?;
    }
    let written = wiring.buffers.iter().map(|buffer| buffer.is_written);
    let own = own + usize::from(shader.reports_cut_loops);
    let written: Vec<_> = written.chain(std::iter::repeat_n(true, own)).collect();
    if written.len() > shared.bindings {
        let most = shared.bindings - own;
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
    Ok(Arc::new(Compiled {
        pipeline: Pipeline::new(&shared.gpu.errors, source, &shader.entry_point, &written)?,
        arguments: shader.arguments,
        reports_cut_loops: shader.reports_cut_loops,
    }))
}

/// The elements for one invocation: enough to fill a word of each output, if those have no gaps.
fn run(job: &Job, wired: &Wired) -> usize {
    let (dense, _) = job.dense_strides(|_| true);
    let mut narrowest = LONGEST_RUN;
    for output in &wired.operands[wired.inputs..] {
        match output.source {
            Source::Memory(..) if output.strides != dense => return 1,
            Source::Memory(_, dtype) => narrowest = dtype.size().min(narrowest),
            _ => {}
        }
    }
    LONGEST_RUN / narrowest
}

fn is_contiguous(job: &Job, wired: &Wired) -> bool {
    job.sizes.len() == 1
        && wired.operands.iter().all(|operand| {
            operand.strides[0] == 1 || matches!(operand.source, Source::Scalar(_) | Source::Discard)
        })
}
