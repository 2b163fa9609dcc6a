//! Any GPU that Metal, Vulkan or DirectX 12 drives, through wgpu.

#[allow(unsafe_code)]
mod borrow;
mod device;
mod errors;
mod launch;
mod memory;
mod open;
mod pipeline;
mod pool;
mod queue;
mod rows;
mod table;
mod teams;
mod wiring;

use crate::call::device::Backend;
use crate::call::memory::{Address, Uninit};
use crate::call::plan::Plan;
use crate::call::row_plan::RowPlan;
use crate::error::Outcome;
use crate::{Device, Element};
use device::OWNER;
use memory::Memory;

pub use borrow::WgpuScope;
pub use device::Wgpu;

/// For tests.
pub mod testing {
    pub use super::device::Options as WgpuOptions;

    /// Has the device count a submission that never runs.
    pub fn lose_submission(device: &super::Wgpu) {
        device.0.gpu.lose_submission();
    }
}

impl Device for Wgpu {}

impl Backend for Wgpu {
    type __Memory<T: Element> = Memory;

    const KEEPS_BITS: bool = false;
    const HAS_POINTERS: bool = false;

    fn zeros<T: Element>(&self, count: usize) -> Outcome<Memory> {
        Memory::allocate(self, T::DTYPE, count, true)
    }

    fn uninit<T: Element>(&self, count: usize) -> Outcome<Uninit<Memory>> {
        Memory::allocate(self, T::DTYPE, count, false).map(Uninit::new)
    }

    fn address<T: Element>(memory: &Memory) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Memory> {
        Memory::upload(self, &elements)
    }

    fn read<T: Element>(&self, memory: &Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    fn execute(plan: Plan<'_, Self>) -> Outcome<()> {
        let (device, job) = plan.into_parts();
        OWNER.refuse_child()?;
        device.0.gpu.run([&launch::prepare(device, job)?])
    }

    fn execute_rows(plan: RowPlan<'_, Self>) -> Outcome<()> {
        let (device, jobs) = plan.into_parts();
        OWNER.refuse_child()?;
        rows::run(device, jobs)
    }
}
