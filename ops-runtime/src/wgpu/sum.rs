//! The dispatches that add up a backward pass's terms.

use super::Wgpu;
use super::memory::Memory;
use super::pipeline::{Dispatch, Pipeline};
use crate::call::plan::Job;
use crate::error::Outcome;
use crate::gpu::sum::{self, Level};
use opsmith_lang::DType;
use opsmith_lang::back::wgsl::{SUM_AXES, sum_shader};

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
    let (shared, Level { terms, sums, .. }) = (&device.0, level);
    let pipeline = shared.sums.get(&(terms.dtype, sums.dtype), || {
        let source = sum_shader(terms.dtype, sums.dtype);
        Pipeline::new(&shared.gpu, source, "sum", &[false, true])
    })?;
    let counts = [
        0,
        terms.offset as usize,
        sums.offset as usize,
        level.sum_count(),
        level.term_count(),
        level.parts,
        level.parts_are_adjacent().into(),
        level.kept.len(),
        level.kept.len() + level.summed.len(),
    ];
    let mut words = counts.map(|count| count as u32).to_vec();
    let before_axes = words.len().next_multiple_of(4);
    words.resize(before_axes, 0);
    for axis in level.kept.iter().chain(&level.summed) {
        let (term, sum) = (axis.term_stride as u32, axis.sum_stride as u32);
        words.extend([axis.size as u32, term, sum, 0]);
    }
    words.resize(before_axes + 4 * SUM_AXES, 0);
    Ok(Dispatch {
        pipeline,
        arguments: words.into_iter().flat_map(u32::to_le_bytes).collect(),
        buffers: [terms, sums]
            .map(|start| shared.buffers.get(start.address))
            .into(),
        threads: level.parts * level.sum_count(),
    })
}
