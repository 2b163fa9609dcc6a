//! The sums of a backward pass.
//!
//! The tiles are cut into parts by the shape alone. Each part adds into f64 sums of its own, and
//! the parts are then added in order, so the result doesn't depend on the threads.

use super::buffer::Buffer;
use super::threads;
use crate::call::memory::Address;
use crate::call::plan::{Job, Planned, Source};
use crate::error::Outcome;
use crate::kernel::description::Description;
use crate::kernel::form;
use crate::kernel::identity::Identity;
use crate::lanes::OneType;
use opsmith_lang::DType;

/// Enough for the threads of a large machine. Each more is another set of sums to clear and add up.
const MAX_PARTS: usize = 64;
/// A part has at least this many terms for each of its sums, which bounds their memory.
const TERMS_PER_SUM: usize = 4;
/// The f64s in a cache line, which parts mustn't share.
const LINE: usize = 8;

struct Summed {
    operand: usize,
    /// Where the finished sums go.
    target: Planned,
    /// Where its sums start among a part's.
    start: usize,
}

pub(super) struct Sums {
    summed: Vec<Summed>,
    pub parts: usize,
    /// From one part's sums to the next's.
    spacing: usize,
    buffer: Buffer<f64>,
}

impl Sums {
    /// Gives each summed output of a job of so many tiles the dense strides of its sums.
    pub fn prepare(job: &mut Job, tiles: usize) -> Outcome<Self> {
        let mut summed = Vec::new();
        let mut length = 0;
        for operand in job.outputs() {
            if job.is_summed(operand) {
                assert!(job.compute_dtype(operand).is_float());
                let target = job.operands[operand];
                let (strides, count) = job.dense_strides(|axis| target.strides[axis] != 0);
                job.operands[operand].offset = 0;
                job.operands[operand].strides = strides;
                summed.push(Summed {
                    operand,
                    target,
                    start: length,
                });
                length += count;
            }
        }
        let parts = threads::worthwhile_tasks(job, tiles)
            .min(job.count() / TERMS_PER_SUM / length)
            .clamp(1, MAX_PARTS);
        let spacing = length + LINE;
        Ok(Self {
            summed,
            parts,
            spacing,
            buffer: Buffer::zeros(parts * spacing)?,
        })
    }

    /// Each summed operand, and where this part adds up its terms.
    pub fn of_part(&self, part: usize) -> Vec<(usize, Address)> {
        let first = self.buffer.address().0.cast::<f64>();
        let at = |start| Address(first.wrapping_add(part * self.spacing + start).cast());
        let own = |sum: &Summed| (sum.operand, at(sum.start));
        self.summed.iter().map(own).collect()
    }

    /// Adds up the parts, and gives `run` a job for each output, which rounds its totals into it.
    pub fn finish(self, job: &Job, run: impl Fn(&mut Job)) {
        let mut sums = self.buffer.into_vec();
        let (totals, others) = sums.split_at_mut(self.spacing);
        for part in others.chunks(self.spacing) {
            for (total, sum) in totals.iter_mut().zip(part) {
                *total += sum;
            }
        }
        let identity =
            const { &Description::with_loops::<Identity, form::Value, OneType<f64>>(true) };
        for sum in self.summed {
            let mut copy = Job::new(identity, &[]);
            for (&size, stride) in job.sizes.iter().zip(sum.target.strides) {
                copy.sizes.push(if stride == 0 { 1 } else { size });
            }
            copy.operands
                .extend([job.operands[sum.operand], sum.target]);
            let first = Address(totals[sum.start..].as_mut_ptr().cast());
            copy.operands[0].source = Source::Memory(first, DType::F64);
            copy.simplify();
            run(&mut copy);
        }
    }
}
