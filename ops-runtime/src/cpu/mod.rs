//! The CPU: SIMD loops over runs of elements, with everything else staged through small buffers.

mod access;
#[allow(unsafe_code)]
mod batch;
#[allow(unsafe_code)]
pub(crate) mod buffer;
#[allow(unsafe_code)]
mod copy;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod copy_x86;
mod device;
mod free_list;
#[allow(unsafe_code)]
mod gather;
#[doc(hidden)]
pub mod isa;
mod mover;
mod rows;
#[allow(unsafe_code)]
mod runner;
#[allow(unsafe_code)]
mod small_call;
#[allow(unsafe_code)]
mod small_rows;
#[allow(unsafe_code)]
mod stage;
#[allow(unsafe_code)]
mod tables;
#[allow(unsafe_code)]
mod task;
mod threads;
mod tiling;
#[allow(unsafe_code)]
mod transpose;
mod workers;

use crate::call::argument::{Argument, Target};
use crate::call::device::Backend;
use crate::call::memory::{Address, Uninit};
use crate::call::plan::Plan;
use crate::call::row_plan::RowPlan;
use crate::error::Outcome;
use crate::kernel::description::Description;
use crate::{Device, Element};
use buffer::{Buffer, try_vec};

pub use device::Cpu;

impl Device for Cpu {}

impl Backend for Cpu {
    type __Memory<T: Element> = Buffer<T>;
    const RUNS_LOOPS: bool = true;
    const LONGEST_SUMMED_ROW: usize = rows::LONGEST_KEPT_ROW;

    fn zeros<T: Element>(&self, count: usize) -> Outcome<Buffer<T>> {
        Buffer::zeros(count)
    }

    #[inline(always)]
    fn uninit<T: Element>(&self, count: usize) -> Outcome<Uninit<Buffer<T>>> {
        Buffer::allocate(count, false)
    }

    fn address<T: Element>(memory: &Buffer<T>) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Buffer<T>> {
        Ok(elements.into())
    }

    fn download<T: Element>(&self, memory: Buffer<T>) -> Outcome<Vec<T>> {
        Ok(memory.into_vec())
    }

    fn read<T: Element>(&self, memory: &Buffer<T>) -> Outcome<Vec<T>> {
        let mut copy = try_vec(memory.as_slice().len())?;
        copy.extend_from_slice(memory.as_slice());
        Ok(copy)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_unplanned(
        description: &'static Description,
        args: &[Argument<Self>],
        targets: &mut [Target<Self>],
    ) -> bool {
        small_call::run(description, args, targets) || small_rows::run(description, args, targets)
    }

    fn execute(plan: Plan<'_, Self>) -> Outcome<()> {
        task::execute(plan)
    }

    fn execute_rows(plan: RowPlan<'_, Self>) -> Outcome<()> {
        rows::execute(plan)
    }
}
