//! The launches that add up a backward pass's terms.

use super::Cuda;
use super::driver::{Memory, address};
use super::kernels::{Key, Loaded};
use crate::call::plan::Job;
use crate::error::Outcome;
use crate::gpu::sum::{self, Axis, Level};
use crate::layout::MAX_AXES;
use opsmith_lang::DType;
use opsmith_lang::back::cuda::sum_kernel;

/// The launches that follow a job's own, and the memory between them.
pub(super) struct Sums {
    pub launches: Vec<Launch>,
    _memory: Vec<Memory>,
}

pub(super) struct Launch {
    pub kernel: Loaded,
    pub words: Vec<u64>,
    pub threads: usize,
}

impl Sums {
    /// Redirects each summed output of `job` to a buffer of terms.
    pub fn prepare(device: &Cuda, job: &mut Job) -> Outcome<Self> {
        let mut memory = Vec::new();
        let levels = sum::plan(job, DType::F64, |dtype, count| {
            let buffer = Memory::allocate(&device.stream, dtype, count, false)?;
            let address = buffer.address();
            memory.push(buffer);
            Ok(address)
        })?;
        let launches = levels.iter().map(|level| launch(device, level));
        Ok(Self {
            launches: launches.collect::<Outcome<_>>()?,
            _memory: memory,
        })
    }
}

/// Packs the arguments that `sum.cuh` declares.
fn launch(device: &Cuda, level: &Level) -> Outcome<Launch> {
    let Level { terms, sums, .. } = *level;
    let starts = [terms, sums].map(|start| address(start.address, start.dtype, start.offset));
    let counts = [
        level.sum_count(),
        level.term_count(),
        level.parts,
        level.sum_count(),
        level.parts_are_adjacent().into(),
        level.kept.len(),
        level.kept.len() + level.summed.len(),
    ];
    let axes = level.kept.iter().chain(&level.summed).copied();
    let axes = axes.chain(std::iter::repeat(Axis::default()));
    let axes = axes.take(MAX_AXES + 1).flat_map(|axis| {
        [axis.size as isize, axis.term_stride, axis.sum_stride].map(|word| word as u64)
    });
    let words = starts.into_iter().chain(counts.map(|count| count as u64));
    Ok(Launch {
        kernel: device.kernel(&Key::Sum(terms.dtype, sums.dtype), || {
            sum_kernel(terms.dtype, sums.dtype)
        })?,
        words: words.chain(axes).collect(),
        threads: level.parts * level.sum_count(),
    })
}
