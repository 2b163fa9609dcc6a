//! The dispatches that add up a backward pass's terms.

use super::Wgpu;
use super::memory::Memory;
use super::pipeline::{Dispatch, Pipeline};
use crate::call::plan::Job;
use crate::error::Outcome;
use crate::gpu::sum::{self, Level};
use opsmith_lang::DType;
use opsmith_lang::back::wgsl::sum_shader;
use std::sync::Arc;

/// Redirects the summed outputs of `job`, and gives the dispatches that follow its own, and the
/// memory between them.
pub(super) fn prepare(device: &Wgpu, job: &mut Job) -> Outcome<(Vec<Dispatch>, Vec<Memory>)> {
    let mut temporaries = Vec::new();
    let levels = sum::plan(job, DType::F64, |dtype, count| {
        // The shader works on the bits of an f64, which every adapter can hold.
        let dtype = if dtype == DType::F64 {
            DType::U64
        } else {
            dtype
        };
        let memory = Memory::zeroed(device, dtype, count)?;
        let address = memory.address();
        temporaries.push(memory);
        Ok(address)
    })?;
    let dispatches = levels.iter().map(|level| dispatch(device, level));
    Ok((dispatches.collect::<Outcome<_>>()?, temporaries))
}

fn dispatch(device: &Wgpu, level: &Level) -> Outcome<Dispatch> {
    let shared = &device.0;
    let Level { terms, sums, .. } = level;
    let (pipeline, arguments) = shared.sums.get(&(terms.dtype, sums.dtype), || {
        let (source, arguments) = sum_shader(terms.dtype, sums.dtype);
        let pipeline = Pipeline::new(&shared.gpu, source, "sum", &[false, true])?;
        Ok((pipeline, Arc::new(arguments)))
    })?;
    Ok(Dispatch {
        pipeline,
        arguments: arguments.pack(|field, item| level.argument_item(field, item)),
        buffers: [terms, sums]
            .map(|start| shared.buffers.get(start.address))
            .into(),
        threads: level.parts * level.sum_count(),
    })
}
