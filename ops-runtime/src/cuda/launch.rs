//! Chooses a job's kernel and packs its arguments, as `opsmith_lang::back::cuda` lays them out.

use super::compile::{Key, Loaded};
use super::{Cuda, failed};
use crate::error::Outcome;
use crate::layout::MAX_AXES;
use crate::plan::{Job, Planned, Source};
use cudarc::driver::result as driver;
use opsmith_lang::back::cuda::{self, BLOCK_THREADS, Traversal};
use opsmith_lang::back::{Operand, Spec};
use opsmith_lang::ir::Role;
use std::cell::Cell;

/// Most jobs have at most this many axes, and share a kernel with smaller arguments.
const FEW_AXES: usize = 4;
/// Enough blocks to fill a multiprocessor several times over. Threads loop over any more work.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 64;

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
            .min((device.0.multiprocessors * BLOCKS_PER_MULTIPROCESSOR) as usize);
        let (grid, block) = ((blocks as u32, 1, 1), (BLOCK_THREADS, 1, 1));
        let mut arguments = [self.words.as_ptr().cast_mut().cast()];
        // SAFETY: the source asserts that its argument is this many words, which the driver only reads.
        unsafe {
            driver::launch_kernel(
                self.kernel.function.cu_function(),
                grid,
                block,
                0,
                device.0.stream.cu_stream(),
                &mut arguments,
            )
        }
        .map_err(failed("launch a kernel"))
    }
}

/// The address of an operand's first element, or the first index.
pub(super) fn first(operand: &Planned) -> u64 {
    match operand.source {
        Source::Memory(address, dtype) => address
            .0
            .addr()
            .wrapping_add_signed(operand.offset * dtype.size() as isize)
            as u64,
        Source::Scalar(value) => value.bits,
        Source::Index | Source::Discard => operand.offset as u64,
    }
}

pub(super) fn prepare(device: &Cuda, job: &Job) -> Outcome<Launch> {
    let description = job.description;
    // The kernel has its parameters among its inputs, in the order of the declaration.
    let (mut params, mut planned) = (job.params.iter(), job.operands.iter());
    let scalar = |&value| Planned {
        source: Source::Scalar(value),
        offset: 0,
        strides: [0; MAX_AXES],
    };
    let declared = description.op.signature.args.iter().map(|arg| {
        if arg.role == Role::Param {
            params.next().map(scalar)
        } else {
            planned.next().copied()
        }
    });
    let mut operands: Vec<_> = declared.flatten().collect();
    operands.extend(planned);
    let (inputs, outputs) = operands.split_at(operands.len() - description.outputs.len());
    let input = |operand: &Planned| match operand.source {
        Source::Memory(_, dtype) => Operand::Tensor(dtype),
        Source::Index => Operand::Index,
        Source::Scalar(_) | Source::Discard => Operand::Scalar,
    };
    let output = |operand: &Planned| {
        if let Source::Memory(_, dtype) = operand.source {
            Some(dtype)
        } else {
            None
        }
    };
    let spec = Spec {
        form: description.form,
        types: description.types.to_vec(),
        inputs: inputs.iter().map(input).collect(),
        outputs: outputs.iter().map(output).collect(),
    };

    operands.retain(|operand| !matches!(operand.source, Source::Discard));
    let traversal = traversal(job, &operands);
    let words = pack(job, &operands, traversal);
    assert_eq!(words.len(), cuda::argument_words(&spec, traversal));
    let key = Key::Op(
        std::ptr::from_ref(description.op).addr(),
        spec.clone(),
        traversal,
    );
    let kernel = device.kernel(key, || cuda::kernel(description.op, &spec, traversal))?;
    Ok(Launch {
        kernel,
        words,
        elements: job.count(),
    })
}

fn is_scalar(operand: &Planned) -> bool {
    matches!(operand.source, Source::Scalar(_))
}

fn traversal(job: &Job, operands: &[Planned]) -> Traversal {
    if job.sizes.len() == 1
        && operands
            .iter()
            .all(|operand| is_scalar(operand) || operand.strides[0] == 1)
    {
        return Traversal::Contiguous;
    }
    let span = |operand: &Planned| {
        job.sizes
            .iter()
            .zip(operand.strides)
            .map(|(size, stride)| (size - 1) * stride.unsigned_abs())
            .sum::<usize>()
    };
    let wide = FORCE_WIDE.get()
        || operands
            .iter()
            .map(span)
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

fn pack(job: &Job, operands: &[Planned], traversal: Traversal) -> Vec<u64> {
    let mut words = vec![job.count() as u64];
    let mut stride_count = 0;
    if let Traversal::Strided { axes, wide } = traversal {
        stride_count = axes;
        words.push(job.sizes.len() as u64);
        for size in (0..axes).map(|axis| job.sizes.get(axis).map_or(1, |&size| size as u64)) {
            let (multiplier, shift) = if wide { (0, 0) } else { reciprocal(size) };
            words.extend([size, multiplier, shift]);
        }
    }
    for operand in operands {
        words.push(first(operand));
        if !is_scalar(operand) {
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
