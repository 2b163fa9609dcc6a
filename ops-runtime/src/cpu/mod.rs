//! The CPU: SIMD loops over runs of elements, with everything else staged through small buffers.

mod buffer;
mod copy;
#[doc(hidden)]
pub mod isa;
mod stage;
mod sum;
mod threads;
mod tiling;
pub(crate) mod vector_loop;

use crate::device::{Address, Backend};
use crate::error::{During, Outcome};

use crate::plan::Job;
use crate::{Device, Element, Result};
use buffer::Buffer;
use isa::Isa;
use stage::Stage;
use tiling::Tiling;

pub(crate) use buffer::try_vec;

/// The host's memory and processor. Large calls use the threads of the caller's rayon pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cpu;

impl Cpu {
    /// The instruction set that ops use: `"avx512"`, `"avx2"`, `"neon"` or `"baseline"`.
    ///
    /// It is the best that the machine has, unless the variable `OPSMITH_ISA` names a lower one.
    pub fn instruction_set() -> Result<&'static str> {
        Isa::current().map(Isa::name).during("instruction_set")
    }
}

impl Device for Cpu {}

impl Backend for Cpu {
    type Memory<T: Element> = Buffer<T>;
    const RUNS_LOOPS: bool = true;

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
        if job.outputs().any(|output| job.is_summed(output)) {
            // SAFETY: the caller's promise.
            return unsafe { sum::execute(isa, job, &tiling) };
        }
        let (job, tasks) = (&*job, threads::tasks(job, tiling.count()));
        threads::for_each(tasks, &|task| {
            // SAFETY: the caller's promise. Tasks have different tiles, and so different output elements.
            unsafe {
                Stage::run(
                    isa,
                    job,
                    &tiling,
                    threads::share(tiling.count(), task, tasks),
                    &[],
                )
            }
        });
        Ok(())
    }
}
