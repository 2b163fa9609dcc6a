//! Runs a backward pass in which some gradients are sums.
//!
//! The tiles are cut into parts by the shape alone. Each part adds into f64 sums of its own, and
//! the parts are then added in order, so the result doesn't depend on the threads.

use super::buffer::Buffer;
use super::isa::Supported;
use super::task::Task;
use super::tiling::Tiling;
use super::{threads, workers};

use crate::call::description::Description;
use crate::call::identity::Identity;
use crate::call::kernel::form;
use crate::call::plan::{Job, Planned, Source};
use crate::error::Outcome;
use crate::lanes::OneType;
use crate::tensor::memory::Address;
use opsmith_lang::DType;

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

/// # Safety
/// As for `Backend::execute`.
pub(super) unsafe fn execute(isa: Supported, job: &mut Job, tiling: &Tiling) -> Outcome<()> {
    let (mut summed, mut length) = (Vec::new(), 0);
    for operand in job.outputs() {
        if job.is_summed(operand) {
            assert!(job.compute_dtype(operand).is_float());
            let target = job.operands[operand];
            let (strides, count) = job.dense_strides(|axis| target.strides[axis] != 0);
            job.operands[operand] = Planned {
                offset: 0,
                strides,
                ..target
            };
            summed.push(Summed {
                operand,
                target,
                start: length,
            });
            length += count;
        }
    }
    let parts = threads::worthwhile_tasks(job, tiling.count())
        .min(job.count() / TERMS_PER_SUM / length)
        .clamp(1, MAX_PARTS);
    let spacing = length + LINE;
    let sums = Buffer::<f64>::allocate(parts * spacing, true)?;
    let (job, address) = (&*job, sums.address());
    workers::for_each(parts, &|part| {
        let own = |sum: &Summed| (sum.operand, at(address, part * spacing + sum.start));
        let own: Vec<_> = summed.iter().map(own).collect();
        // SAFETY: the caller's promise. Each part has its own tiles and its own sums.
        unsafe {
            Task {
                isa,
                job,
                tiling,
                sums: &own,
            }
            .run(threads::share(tiling.count(), part, parts))
        }
    });

    let mut sums = sums.into_vec();
    let (totals, others) = sums.split_at_mut(spacing);
    for part in others.chunks(spacing) {
        totals
            .iter_mut()
            .zip(part)
            .for_each(|(total, sum)| *total += sum);
    }
    for sum in &summed {
        let source = Source::Memory(Address(totals[sum.start..].as_mut_ptr().cast()), DType::F64);
        // SAFETY: the totals are laid out as the operand now is, and the target is the caller's.
        unsafe {
            round_into(
                isa,
                job,
                Planned {
                    source,
                    ..job.operands[sum.operand]
                },
                sum.target,
            )
        };
    }
    Ok(())
}

fn at(sums: Address, position: usize) -> Address {
    Address(sums.0.wrapping_add(position * size_of::<f64>()))
}

/// Copies f64 `totals` to `target`, over the job's axes that the target has.
unsafe fn round_into(isa: Supported, job: &Job, totals: Planned, target: Planned) {
    let mut copy = Job::new(
        const { &Description::with_loops::<Identity, form::Value, OneType<f64>>(true) },
        &[],
    );
    copy.sizes.extend(
        job.sizes
            .iter()
            .zip(target.strides)
            .map(|(&size, stride)| if stride == 0 { 1 } else { size }),
    );
    copy.operands.extend([totals, target]);
    copy.simplify();
    let tiling = Tiling::choose(&mut copy);
    // SAFETY: the caller's promise.
    unsafe {
        Task {
            isa,
            job: &copy,
            tiling: &tiling,
            sums: &[],
        }
        .run(0..tiling.count())
    }
}
