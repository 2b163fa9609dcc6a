//! Runs a call that reduces: a row op, or a backward pass whose gradients are sums.

use super::argument::Argument;
use super::plan::{Job, Planned, Source};
use super::row_plan::{RowJob, RowPlan};
use super::shapes::Shapes;
use crate::Device;
use crate::error::Outcome;
use crate::kernel::stage::{Stage, Uses};
use crate::layout::AxisSet;
use arrayvec::ArrayVec;
use opsmith_lang::MAX_OPERANDS;
use opsmith_lang::middle::rows::{Operand, Use};

/// What a call does with its outputs, and the row of each stage.
pub(super) struct Reduction<'r> {
    stages: &'static [Stage],
    /// For each stage, the shape that it goes over, and its row.
    rows: ArrayVec<(&'r [usize], AxisSet), { MAX_OPERANDS + 1 }>,
}

impl<'r> Reduction<'r> {
    /// `None` if the call has nothing to reduce. The job has its operands, and the call's own axes.
    pub fn of<D: Device>(
        job: &Job,
        shapes: &'r Shapes,
        args: &[Argument<D>],
    ) -> Outcome<Option<Self>> {
        let description = job.description;
        let signature = &description.op.signature;
        let spanned = AxisSet::spanned_by(&shapes.whole);
        let across_rows = spanned.without(shapes.row);
        let mut rows = ArrayVec::new();
        rows.extend(
            signature
                .row
                .map(|_| (&shapes.whole[..], spanned.without(across_rows))),
        );
        let mut uses = Uses::new();
        let outputs = description.form.of(signature).outputs().zip(job.outputs());
        for (position, (port, operand)) in outputs.enumerate() {
            let shape = shapes.of_port(port);
            let kept = AxisSet::spanned_by(shapes.of_output(description, args, position));
            let summed = AxisSet::spanned_by(shape).without(kept);
            uses.push(match job.operands[operand].source {
                Source::Discard => Use::Skipped,
                _ if summed == AxisSet::EMPTY => Use::Stored,
                _ if signature.row.is_some()
                    && !port.is_per_row
                    && summed == across_rows
                    && sums_columns::<D>(job, shapes) =>
                {
                    Use::ColumnSum
                }
                _ => {
                    let stage = rows
                        .iter()
                        .position(|row| *row == (shape, summed))
                        .unwrap_or_else(|| {
                            rows.push((shape, summed));
                            rows.len() - 1
                        });
                    stage
                        .checked_sub(1)
                        .map_or(Use::RowSum, |later| Use::Later(later as u8))
                }
            });
        }
        if rows.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            stages: Stage::all(description, uses)?,
            rows,
        }))
    }

    /// The job's operands must be as valid as a [`Plan`](super::plan::Plan)'s, but for outputs that are sums.
    pub fn run<D: Device>(&self, device: &D, job: &Job) -> Outcome<()> {
        let (statistics, _memory) = self.statistics(device, job)?;
        let mut jobs = Vec::new();
        for (stage, &(shape, row)) in self.stages.iter().zip(&self.rows) {
            let program = &stage.program;
            let operands = program
                .inputs
                .iter()
                .chain(program.outputs.iter().map(|output| &output.operand));
            let operands = operands.map(|operand| match *operand {
                Operand::Port(port) => job.port(port),
                Operand::Statistic(number) => statistics[number],
            });
            let mut job = RowJob {
                description: job.description,
                stage,
                params: &job.params,
                tables: &job.tables,
                sizes: ArrayVec::new(),
                row_rank: 0,
                operands: operands.collect(),
            };
            job.arrange(shape, row);
            if job.rows() > 0 && !program.outputs.is_empty() {
                jobs.push(job);
            }
        }
        // Each output that a stage stores for each row has stride 0 along just its row.
        D::execute_rows(RowPlan {
            device,
            jobs: &jobs,
        })
    }

    /// Room for what the first stage hands on, with an element for each of its rows, all in one buffer.
    #[allow(clippy::type_complexity)]
    fn statistics<D: Device>(
        &self,
        device: &D,
        job: &Job,
    ) -> Outcome<(Vec<Planned>, Option<D::__Memory<u64>>)> {
        let program = &self.stages[0].program;
        let outputs = program
            .outputs
            .iter()
            .filter(|output| matches!(output.operand, Operand::Statistic(_)));
        let dtypes: Vec<_> = outputs.map(|output| program.dtype(output.value)).collect();
        if dtypes.is_empty() {
            return Ok((Vec::new(), None));
        }
        let (strides, rows) = job.dense_strides(|axis| !self.rows[0].1.contains(axis));
        let words = |size: usize| rows.div_ceil(size_of::<u64>() / size);
        let total = dtypes
            .iter()
            .map(|dtype| words(dtype.size()))
            .fold(0, usize::saturating_add);
        let memory = device.zeros::<u64>(total)?;
        let mut used = 0;
        let place = |dtype: opsmith_lang::DType| {
            let offset = (used * size_of::<u64>() / dtype.size()) as isize;
            used += words(dtype.size());
            Planned {
                source: Source::Memory(D::address::<u64>(&memory), dtype),
                offset,
                strides,
            }
        };
        Ok((dtypes.into_iter().map(place).collect(), Some(memory)))
    }
}

/// Whether the device can sum over the rows while it visits them. They must run along memory, in the first input.
fn sums_columns<D: Device>(job: &Job, shapes: &Shapes) -> bool {
    let innermost =
        (0..job.sizes.len()).find(|&axis| shapes.row.contains(axis) && job.sizes[axis] > 1);
    innermost.is_some_and(|axis| job.operands[0].strides[axis] == 1)
        && job.count() > 0
        && shapes.row_length() <= D::LONGEST_SUMMED_ROW
}
