//! Chooses a job's kernel and packs its arguments, as `opsmith_lang::back::cuda` lays them out.

use super::compile::{Key, Loaded};
use super::{Cuda, failed};
use crate::device::Address;
use crate::error::Outcome;
use crate::gpu::{Signature, operands};
use crate::layout::MAX_AXES;
use crate::plan::{Job, Source};
use cudarc::driver::result as driver;
use opsmith_lang::DType;
use opsmith_lang::back::cuda::{self, BLOCK_THREADS, Traversal};
use std::cell::Cell;

/// Most jobs have at most this many axes, and share a kernel with smaller arguments.
const FEW_AXES: usize = 4;
/// Enough blocks to fill a multiprocessor several times over. Threads loop over any more work.
const BLOCKS_PER_MULTIPROCESSOR: usize = 64;

thread_local! {
    static FORCE_WIDE: Cell<bool> = const { Cell::new(false) };
}

/// Makes the calls in `body` use 64-bit indices, which only huge tensors otherwise get.
pub fn with_wide_indices<R>(body: impl FnOnce() -> R) -> R {
    let outer = FORCE_WIDE.replace(true);
    let result = body();
    FORCE_WIDE.set(outer);
    result
}

/// A kernel, with its one argument.
pub(super) struct Launch {
    pub kernel: Loaded,
    pub words: Vec<u64>,
    pub elements: usize,
}

impl Launch {
    /// # Safety
    /// The device is current, and the memory that the words describe is valid for the kernel.
    pub unsafe fn queue(&self, device: &Cuda) -> Outcome<()> {
        let blocks = self
            .elements
            .div_ceil(self.kernel.elements_per_thread * BLOCK_THREADS as usize)
            .min(device.context.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
        let (grid, block) = ((blocks as u32, 1, 1), (BLOCK_THREADS, 1, 1));
        let mut arguments = [self.words.as_ptr().cast_mut().cast()];
        // SAFETY: the source asserts that its argument is this many words, which the driver only reads.
        unsafe {
            driver::launch_kernel(
                self.kernel.function,
                grid,
                block,
                0,
                device.stream.cu_stream(),
                &mut arguments,
            )
        }
        .map_err(failed("launch a kernel"))
    }
}

/// The device's address of the element at `offset`.
pub(super) fn address(buffer: Address, dtype: DType, offset: isize) -> u64 {
    let bytes = offset * dtype.size() as isize;
    buffer.0.addr().wrapping_add_signed(bytes) as u64
}

pub(super) fn prepare(device: &Cuda, job: &Job) -> Outcome<Launch> {
    let traversal = traversal(job);
    let kernel = device.kernel(&Key::Op(Signature::of(job), traversal), || {
        cuda::kernel(job.description.op, &Signature::spec(job), traversal)
    })?;
    Ok(Launch {
        kernel,
        words: pack(job, traversal),
        elements: job.count(),
    })
}

fn traversal(job: &Job) -> Traversal {
    if job.sizes.len() == 1
        && operands(job).all(|operand| operand.is_scalar() || operand.strides[0] == 1)
    {
        return Traversal::Contiguous;
    }
    let wide = FORCE_WIDE.get()
        || operands(job)
            .map(|operand| operand.span(&job.sizes))
            .chain([job.count()])
            .any(|reach| reach > i32::MAX as usize);
    Traversal::Strided {
        axes: if job.sizes.len() <= FEW_AXES {
            FEW_AXES
        } else {
            MAX_AXES
        },
        wide,
    }
}

fn pack(job: &Job, traversal: Traversal) -> Vec<u64> {
    let mut words = vec![job.count() as u64];
    let mut stride_count = 0;
    if let Traversal::Strided { axes, wide } = traversal {
        stride_count = axes;
        words.push(job.sizes.len() as u64);
        let sizes = (0..axes).map(|axis| job.sizes.get(axis).map_or(1, |&size| size as u64));
        words.extend(sizes.clone());
        if !wide {
            words.extend(sizes.clone().map(|size| reciprocal(size).0));
            words.extend(sizes.map(|size| reciprocal(size).1));
        }
    }
    for operand in operands(job) {
        words.push(match operand.source {
            Source::Memory(buffer, dtype) => address(buffer, dtype, operand.offset),
            Source::Scalar(value) => value.bits,
            Source::Index | Source::Discard => operand.offset as u64,
        });
        if !operand.is_scalar() {
            words.extend(
                operand.strides[..stride_count]
                    .iter()
                    .map(|&stride| stride as u64),
            );
        }
    }
    words
}

/// The `m` and `s` for which `n / divisor` is `(n * m / 2^32 + n) >> s`, with both below 2^31.
fn reciprocal(divisor: u64) -> (u64, u64) {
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
