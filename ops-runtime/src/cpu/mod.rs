//! The CPU: SIMD loops over runs of elements, with everything else staged through small buffers.

mod batch;
mod buffer;
mod copy;
#[cfg(target_arch = "x86_64")]
mod copy_x86;
#[cfg(target_arch = "x86_64")]
mod halves_x86;
#[doc(hidden)]
pub mod isa;
pub(crate) mod loops;
mod pages;
mod runner;
pub(crate) mod small_call;
mod stage;
mod sum;
mod task;
mod threads;
mod tiling;
mod transpose;
mod vector_loop;
mod workers;

use crate::error::{During, Outcome};
use crate::tensor::device::Backend;
use crate::tensor::memory::Address;

use crate::call::plan::Job;
use crate::{Device, Element, Result};
use buffer::Buffer;
use isa::Isa;
use task::Task;
use tiling::Tiling;

pub(crate) use buffer::try_vec;

const LINE_BYTES: usize = 64;

/// A cache line.
#[repr(align(64))]
struct Line {
    _bytes: [u8; LINE_BYTES],
}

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

    #[inline(always)]
    unsafe fn allocate<T: Element>(&self, count: usize, zeroed: bool) -> Outcome<Buffer<T>> {
        Buffer::allocate(count, zeroed)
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

    unsafe fn execute(&self, job: &mut Job) -> Outcome<()> {
        let isa = Isa::current()?;
        let tiling = Tiling::choose(job);
        if job.has_sums() {
            // SAFETY: the caller's promise.
            return unsafe { sum::execute(isa, job, &tiling) };
        }
        let (job, tasks) = (&*job, threads::tasks(job, tiling.count()));
        let work = Task {
            isa,
            job,
            tiling: &tiling,
            sums: &[],
        };
        // SAFETY: the caller's promise. Tasks have different tiles, and so different output elements.
        workers::for_each(tasks, &|task| unsafe {
            work.run(threads::share(tiling.count(), task, tasks))
        });
        Ok(())
    }
}
