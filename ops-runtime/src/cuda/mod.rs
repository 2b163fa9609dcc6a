//! NVIDIA GPUs, through cudarc and NVRTC. Both libraries are found when the program runs.

#[allow(unsafe_code)]
mod borrow;
#[allow(unsafe_code)]
mod compile;
mod context;
mod device;
mod disk;
#[allow(unsafe_code)]
mod driver;
mod failure;
mod kernels;
#[allow(unsafe_code)]
mod launch;
mod library;
mod sum;
mod traversal;

use crate::call::plan::Job;
use crate::error::Outcome;
use crate::tensor::device::Backend;
use crate::tensor::memory::Address;
use crate::{Device, Element};
use driver::Memory;

pub use borrow::CudaScope;
pub use device::Cuda;

/// Switches for tests.
pub mod testing {
    pub use super::compile::compile_cubin;
    pub use super::disk::keep_out_of_the_users_cache;
    pub use super::library::DRIVER_FUNCTIONS;
    pub use super::traversal::with_wide_indices;
}

impl Device for Cuda {}

impl Backend for Cuda {
    type __Memory<T: Element> = Memory;

    unsafe fn allocate<T: Element>(&self, count: usize, zeroed: bool) -> Outcome<Memory> {
        Memory::allocate(&self.stream, T::DTYPE, count, zeroed)
    }

    fn address<T: Element>(memory: &Memory) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Memory> {
        Memory::upload(&self.stream, &elements)
    }

    fn download<T: Element>(&self, memory: Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    fn read<T: Element>(&self, memory: &Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    unsafe fn execute(&self, job: &mut Job) -> Outcome<()> {
        self.stream.bind()?;
        // All that can fail short of a launch comes first, so that a refused call writes nothing.
        let sums = sum::Sums::prepare(self, job)?;
        // SAFETY: the caller vouches for the job's operands, and `sums` owns the rest until the
        // stream has passed these launches.
        unsafe {
            launch::launch(self, job)?;
            sums.queue(self)
        }
    }
}
