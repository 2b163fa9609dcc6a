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
#[allow(unsafe_code)]
mod library;
#[allow(unsafe_code)]
mod nvrtc;
mod rows;
mod team;
mod traversal;

use crate::call::device::Backend;
use crate::call::memory::{Address, Uninit};
use crate::call::plan::Plan;
use crate::call::row_plan::RowPlan;
use crate::error::Outcome;
use crate::{Device, Element};
use driver::Memory;

pub use borrow::CudaScope;
pub use device::Cuda;

/// Switches for tests.
pub mod testing {
    pub use super::compile::{compile_cubin, describe as describe_cuda};
    pub use super::disk::keep_out_of_the_users_cache;
    pub use super::library::DRIVER_FUNCTIONS;
    pub use super::team::with_fast_row_kernels;
    pub use super::traversal::with_wide_indices;
}

impl Device for Cuda {}

impl Backend for Cuda {
    type __Memory<T: Element> = Memory;

    fn zeros<T: Element>(&self, count: usize) -> Outcome<Memory> {
        Memory::allocate(&self.stream, T::DTYPE, count, true)
    }

    fn uninit<T: Element>(&self, count: usize) -> Outcome<Uninit<Memory>> {
        Memory::allocate(&self.stream, T::DTYPE, count, false).map(Uninit::new)
    }

    fn address<T: Element>(memory: &Memory) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Memory> {
        Memory::upload(&self.stream, &elements)
    }

    fn read<T: Element>(&self, memory: &Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    fn execute(plan: Plan<'_, Self>) -> Outcome<()> {
        launch::execute(plan)
    }

    fn execute_rows(plan: RowPlan<'_, Self>) -> Outcome<()> {
        launch::execute_rows(plan)
    }
}
