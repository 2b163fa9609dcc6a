//! The sums of a backward pass: its kernel writes every term, and a tree of launches adds them.

use super::Cuda;
use super::compile::Key;
use super::launch::{Launch, first};
use super::memory::Memory;
use crate::error::Outcome;
use crate::layout::MAX_AXES;
use crate::plan::{Job, Planned, Source};
use opsmith_lang::DType;
use opsmith_lang::back::cuda::sum_kernel;

/// The most terms that one thread adds.
const TERMS_PER_THREAD: usize = 128;

/// The launches that follow a job's own, and the memory between them.
#[derive(Default)]
pub(super) struct Sums {
    pub launches: Vec<Launch>,
    memory: Vec<Memory>,
}

#[derive(Clone, Copy, Default)]
struct Axis {
    size: usize,
    term_stride: isize,
    sum_stride: isize,
}

/// The address of a first element, and its type.
type Start = (u64, DType);

impl Sums {
    /// Redirects each summed output of `job` to a buffer of terms.
    pub fn prepare(device: &Cuda, job: &mut Job) -> Outcome<Self> {
        let mut sums = Self::default();
        for operand in job.outputs() {
            let target = job.operands[operand];
            let (true, Source::Memory(_, stored)) = (job.is_summed(operand), target.source) else {
                continue;
            };
            let (dtype, (strides, count)) =
                (job.compute_dtype(operand), job.dense_strides(|_| true));
            let terms = Memory::allocate(device, dtype, count, false)?;
            job.operands[operand] = Planned {
                source: Source::Memory(terms.address(), dtype),
                offset: 0,
                strides,
            };
            sums.memory.push(terms);
            let axes = job.sizes.iter().enumerate().map(|(axis, &size)| Axis {
                size,
                term_stride: strides[axis],
                sum_stride: target.strides[axis],
            });
            let (kept, summed): (Vec<_>, Vec<_>) = axes.partition(|axis| axis.sum_stride != 0);
            sums.add(
                device,
                (first(&job.operands[operand]), dtype),
                &kept,
                &summed,
                (first(&target), stored),
            )?;
        }
        Ok(sums)
    }

    /// Adds one level of the tree, and those above it.
    fn add(
        &mut self,
        device: &Cuda,
        terms: Start,
        kept: &[Axis],
        summed: &[Axis],
        target: Start,
    ) -> Outcome<()> {
        let count = |axes: &[Axis]| axes.iter().map(|axis| axis.size).product::<usize>();
        let (sum_count, term_count) = (count(kept), count(summed));
        let parts = term_count.div_ceil(TERMS_PER_THREAD);
        let (mut written, mut sums) = (kept.to_vec(), target);
        if parts > 1 {
            let partial = Memory::allocate(device, DType::F64, parts * sum_count, false)?;
            sums = (partial.address().0.addr() as u64, DType::F64);
            self.memory.push(partial);
            (0..kept.len())
                .for_each(|axis| written[axis].sum_stride = count(&kept[..axis]) as isize);
        }

        let parts_are_adjacent = summed[0].term_stride == 1;
        let counts = [
            sum_count,
            term_count,
            parts,
            sum_count,
            parts_are_adjacent.into(),
            kept.len(),
            kept.len() + summed.len(),
        ];
        let axes = written
            .iter()
            .chain(summed)
            .copied()
            .chain(std::iter::repeat(Axis::default()))
            .take(MAX_AXES + 1);
        let axes = axes.flat_map(|axis| {
            [
                axis.size as u64,
                axis.term_stride as u64,
                axis.sum_stride as u64,
            ]
        });
        let words = [terms.0, sums.0]
            .into_iter()
            .chain(counts.map(|count| count as u64))
            .chain(axes)
            .collect();
        let kernel = device.kernel(Key::Sum(terms.1, sums.1), || sum_kernel(terms.1, sums.1))?;
        self.launches.push(Launch {
            kernel,
            words,
            elements: parts * sum_count,
        });
        if parts == 1 {
            return Ok(());
        }
        let kept: Vec<_> = kept
            .iter()
            .zip(written)
            .map(|(axis, partial)| Axis {
                term_stride: partial.sum_stride,
                ..*axis
            })
            .collect();
        self.add(
            device,
            sums,
            &kept,
            &[Axis {
                size: parts,
                term_stride: sum_count as isize,
                sum_stride: 0,
            }],
            target,
        )
    }
}
