//! The CPU: SIMD loops over runs of elements, with everything else staged through small buffers.

#[allow(unsafe_code)]
mod batch;
#[allow(unsafe_code)]
pub(crate) mod buffer;
#[allow(unsafe_code)]
mod copy;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod copy_x86;
mod free_list;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod halves_x86;
#[doc(hidden)]
pub mod isa;
pub(crate) mod loops;
#[allow(unsafe_code)]
mod runner;
#[allow(unsafe_code)]
pub(crate) mod small_call;
#[allow(unsafe_code)]
mod stage;
mod sum;
#[allow(unsafe_code)]
mod task;
mod threads;
mod tiling;
#[allow(unsafe_code)]
mod transpose;
#[allow(unsafe_code)]
mod vector_loop;
mod workers;

use crate::call::plan::Plan;
use crate::error::{During, Outcome};
use crate::tensor::device::Backend;
use crate::tensor::memory::{Address, Uninit};
use crate::{Device, Element, Result};
use buffer::{Buffer, try_vec};
use isa::Isa;

/// The host's memory and processor. Large calls use the threads of the caller's rayon pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cpu;

impl Cpu {
    /// The instruction set that ops use: `"avx512"`, `"avx2"`, `"neon"` or `"baseline"`.
    ///
    /// It is the best that the machine has, unless the variable `OPSMITH_ISA` names a lower one.
    pub fn instruction_set() -> Result<&'static str> {
        Isa::current()
            .map(|isa| isa.get().name())
            .during("instruction_set")
    }
}

impl Device for Cpu {}

impl Backend for Cpu {
    type __Memory<T: Element> = Buffer<T>;
    const RUNS_LOOPS: bool = true;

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

    fn execute(plan: Plan<'_, Self>) -> Outcome<()> {
        task::execute(plan)
    }
}
