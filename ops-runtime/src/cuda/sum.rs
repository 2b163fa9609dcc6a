//! The launches that add up a backward pass's terms.

use super::Cuda;
use super::driver::Memory;
use super::kernels::{Key, Loaded};
use crate::call::plan::Job;
use crate::error::Outcome;
use crate::gpu::sum::{self, Level};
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

fn launch(device: &Cuda, level: &Level) -> Outcome<Launch> {
    let Level { terms, sums, .. } = *level;
    let kernel = device.kernel(&Key::Sum(terms.dtype, sums.dtype), || {
        sum_kernel(terms.dtype, sums.dtype)
    })?;
    let items = kernel.arguments.items();
    let words = items.map(|(field, item)| level.argument_item(field, item));
    Ok(Launch {
        words: words.collect(),
        kernel,
        threads: level.parts * level.sum_count(),
    })
}
