//! Packs a job's arguments as `opsmith_lang::back::cuda` lays them out, and queues its kernel.

use super::failure::failed;
use super::kernels::{Elementwise, Loaded};
use super::rows::RowLaunches;
use super::{Cuda, traversal};
use crate::call::plan::{Job, MAX_STREAMS, Plan, Planned};
use crate::call::row_plan::RowPlan;
use crate::error::Outcome;
use crate::gpu::{Signature, argument_item};
use crate::layout::{Axes, MAX_AXES};
use arrayvec::ArrayVec;
use cudarc::driver::result as driver;
use opsmith_lang::MAX_OPERANDS;
use opsmith_lang::back::Meaning;
use opsmith_lang::back::cuda::{self, BLOCK_THREADS, Traversal};

/// As many blocks as a multiprocessor can hold.
const RESIDENT_BLOCKS: usize = 2048 / BLOCK_THREADS as usize;
/// Once the GPU is full, a thread loops this often. That is enough for it to load ahead, and leaves
/// blocks short enough that the multiprocessors finish together.
const ITERATIONS: usize = 4;

/// Room for any argument: the count, the rank and the extents, the axes, and the operands.
type Words = ArrayVec<u64, { 4 + 3 * MAX_AXES + MAX_OPERANDS + MAX_STREAMS * (1 + MAX_AXES) }>;

/// Queues the job's kernel. Once that is loaded, this allocates nothing.
pub(super) fn execute(plan: Plan<'_, Cuda>) -> Outcome<()> {
    let (device, job) = plan.into_parts();
    device.stream.bind()?;
    let traversal = traversal::choose(job);
    let kernels = &device.context.kernels.elementwise;
    let kernel = kernels.get(&(Signature::of(job), traversal), || {
        let kernel = cuda::kernel(job.description.op, &Signature::spec(job), traversal);
        Ok(Elementwise {
            loaded: device.load(&kernel.source, &kernel.entry_point, kernel.arguments)?,
            piece: kernel.piece,
            count_per_block: kernel.count_per_block,
        })
    })?;
    let mut words = Words::new();
    pack(&mut words, job, traversal, &kernel);
    let iterations = (words[0] as usize).div_ceil(kernel.count_per_block);
    let grid = (blocks(iterations, device.context.multiprocessors), 1);
    // SAFETY: the words describe the plan's operands.
    unsafe { queue(device, &kernel.loaded, &words, grid, BLOCK_THREADS) }
}

/// Queues the launches of each stage.
pub(super) fn execute_rows(plan: RowPlan<'_, Cuda>) -> Outcome<()> {
    let (device, jobs) = plan.into_parts();
    device.stream.bind()?;
    // All that can fail short of a launch comes first, so that a refused call writes nothing.
    let stages = jobs.iter().map(|job| RowLaunches::prepare(device, job));
    for stage in stages.collect::<Outcome<Vec<_>>>()? {
        for (words, grid) in stage.launches() {
            // SAFETY: the words describe the plan's operands, and partial results that `stage` frees in the stream's order.
            unsafe { queue(device, &stage.kernel, &words, grid, stage.threads()) }?;
        }
    }
    Ok(())
}

/// # Safety
/// The device is current, and the memory that the words describe is valid for the kernel.
unsafe fn queue(
    device: &Cuda,
    kernel: &Loaded,
    words: &[u64],
    (x, y): (u32, u32),
    threads: u32,
) -> Outcome<()> {
    assert_eq!(size_of_val(words), kernel.arguments.bytes);
    let (grid, block) = ((x, y, 1), (threads, 1, 1));
    let mut arguments = [words.as_ptr().cast_mut().cast()];
    let stream = device.stream().cu_stream();
    // SAFETY: the source asserts that its argument is this many words, which the driver only reads.
    unsafe { driver::launch_kernel(kernel.function.0, grid, block, 0, stream, &mut arguments) }
        .map_err(failed("launch a kernel"))
}

/// The size of the grid for so many iterations of a block's loop.
fn blocks(iterations: usize, multiprocessors: usize) -> u32 {
    let filling = iterations.min(multiprocessors * RESIDENT_BLOCKS);
    filling
        .max(iterations.div_ceil(ITERATIONS))
        .min(i32::MAX as usize) as u32
}

fn pack(words: &mut Words, job: &Job, traversal: Traversal, kernel: &Elementwise) {
    let mut sizes: Axes<usize> = job.sizes.iter().copied().collect();
    for size in &mut sizes[..traversal.cut_axes()] {
        *size = size.div_ceil(kernel.piece);
    }
    let mut operands = ArrayVec::<Planned, { MAX_OPERANDS + MAX_STREAMS }>::new();
    operands.extend(job.ports());
    let reciprocal = |axis: usize| reciprocal(sizes.get(axis).map_or(1, |&size| size as u64));
    for (field, axis) in kernel.loaded.arguments.items() {
        words.push(match field.meaning {
            Meaning::Multipliers => reciprocal(axis).0,
            Meaning::Shifts => reciprocal(axis).1,
            Meaning::Extents => job.sizes[axis] as u64,
            _ => argument_item(field, axis, &sizes, &operands, &job.tables),
        });
    }
}

/// The `m` and `s` for which `n / divisor` is `(n * m / 2^32 + n) >> s`, with both below 2^31.
pub(super) fn reciprocal(divisor: u64) -> (u64, u64) {
    let power = divisor.next_power_of_two();
    (
        ((power - divisor) << 32) / divisor + 1,
        power.ilog2().into(),
    )
}

#[test]
fn reciprocals_divide_exactly() {
    let largest = i32::MAX as u64;
    for divisor in (1..2000).chain([65_535, 65_537, 1 << 30, (1 << 30) + 1, largest]) {
        let (multiplier, shift) = reciprocal(divisor);
        assert!(multiplier <= u32::MAX.into());
        for n in [
            0,
            1,
            divisor - 1,
            divisor,
            largest / divisor * divisor - 1,
            largest / divisor * divisor,
            largest,
        ] {
            assert_eq!(
                (((n * multiplier) >> 32) + n) >> shift,
                n / divisor,
                "{n} / {divisor}"
            );
        }
    }
}

#[test]
fn a_grid_is_never_empty_or_too_large() {
    assert_eq!(blocks(1, 132), 1);
    assert_eq!(blocks(2000, 132), 1056);
    assert_eq!(blocks(1 << 20, 132), 1 << 18);
    assert_eq!(blocks(usize::MAX, 132), i32::MAX as u32);
}
