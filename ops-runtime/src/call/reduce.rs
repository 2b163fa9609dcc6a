//! Runs a call that reduces: a row op, or a backward pass whose gradients are sums.

use super::argument::{Destination, Erased, Given, Target};
use super::memory::Address;
use super::plan::{Job, Planned, Source};
use super::row_plan::{RowJob, RowPlan};
use super::run::Call;
use super::shapes::Shapes;
use crate::Device;
use crate::error::Outcome;
use crate::kernel::stage::{Stage, Uses};
use crate::layout::{AxisSet, Layout};
use arrayvec::ArrayVec;
use opsmith_lang::MAX_OPERANDS;
use opsmith_lang::middle::rows::{Operand, Use};
use std::any::Any;

/// For each stage, the shape that it goes over, and its row.
type Rows<'r> = ArrayVec<(&'r [usize], AxisSet), { MAX_OPERANDS + 1 }>;

/// The stages of a call. They serve any other that has the same [key](super::recent::Key).
pub(super) struct Reduction {
    jobs: Vec<RowJob>,
    /// Where each job's operands come from, one job after another.
    origins: Vec<Origin>,
    pub row_length: usize,
    /// That of each target that the call allocates.
    results: Vec<Layout>,
    /// The size of the one buffer for what the first stage hands on.
    statistic_words: usize,
    /// The device's own.
    kept: Option<Box<dyn Any>>,
}

/// What gives an operand its address and its offset, or its value.
#[derive(Clone, Copy)]
enum Origin {
    Argument(usize),
    Param(usize),
    Target(usize),
    Statistic,
}

impl Reduction {
    /// The job has its operands, and the call's own axes. Each output is to be `summed` along some of them, or none.
    pub fn new<D: Device>(
        job: &Job,
        shapes: &Shapes,
        summed: &[AxisSet],
        targets: &[Target<D>],
    ) -> Outcome<Self> {
        let (uses, rows) = uses::<D>(job, shapes, summed);
        let stages = Stage::all(job.description, uses)?;
        let (statistics, statistic_words) = statistics(job, &stages[0], rows[0].1);
        let (mut jobs, mut origins) = (Vec::new(), Vec::new());
        for (stage, &(shape, row)) in stages.iter().zip(&rows) {
            let mut row_job = RowJob {
                description: job.description,
                stage,
                params: job.params.to_vec(),
                tables: job.tables.to_vec(),
                sizes: ArrayVec::new(),
                row_rank: 0,
                operands: Vec::new(),
            };
            let operands = row_job.names().map(|name| match name {
                Operand::Port(port) => job.port(port),
                Operand::Statistic(number) => statistics[number],
            });
            row_job.operands.extend(operands);
            row_job.arrange(shape, row);
            if row_job.rows() > 0 && !stage.program.outputs.is_empty() {
                origins.extend(row_job.names().map(|name| Origin::of(job, name)));
                jobs.push(row_job);
            }
        }
        let results = targets.iter().filter_map(|target| match &target.0 {
            Destination::New(slot) => Some(slot.place()?.layout.clone()),
            _ => None,
        });
        Ok(Self {
            jobs,
            origins,
            row_length: shapes.row_length(),
            results: results.collect(),
            statistic_words,
            kept: None,
        })
    }

    /// Allocates the results of a later call.
    pub fn allocate<D: Device>(&self, device: &D, targets: &mut [Target<D>]) -> Outcome<()> {
        let mut layouts = self.results.iter();
        for target in targets {
            if let Destination::New(slot) = &mut target.0 {
                slot.allocate(device, layouts.next().expect("the key has as many"))?;
            }
        }
        Ok(())
    }

    /// The call has the key of the one that was planned, and its results are allocated. The job has its parameters.
    pub fn run<D: Device>(
        &mut self,
        device: &D,
        call: &Call<D>,
        job: &Job,
        targets: &[Target<D>],
    ) -> Outcome<()> {
        let statistics = match self.statistic_words {
            0 => None,
            words => Some(device.zeros::<u64>(words)?),
        };
        let address = statistics.as_ref().map_or(Address::NULL, D::address::<u64>);
        let mut origins = self.origins.iter();
        for row_job in &mut self.jobs {
            row_job.params.copy_from_slice(&job.params);
            if !job.tables.is_empty() {
                row_job.tables.copy_from_slice(&job.tables);
            }
            for (planned, &origin) in row_job.operands.iter_mut().zip(&mut origins) {
                let place = match origin {
                    Origin::Argument(position) => call.args[position].place(targets),
                    Origin::Target(position) => targets[position].place(),
                    Origin::Param(_) | Origin::Statistic => None,
                };
                match (&mut planned.source, place, origin) {
                    (Source::Memory(own, _), Some(place), _) => {
                        (*own, planned.offset) = (place.address, place.layout.offset())
                    }
                    (Source::Memory(own, _), None, _) => *own = address,
                    (Source::Scalar(own), _, Origin::Param(position)) => {
                        *own = job.params[position]
                    }
                    (Source::Scalar(own), _, Origin::Argument(position)) => {
                        let Given::Operand(Erased::Scalar(value)) = call.args[position].0 else {
                            unreachable!("the key has a scalar here")
                        };
                        *own = call.scalar(position, value);
                    }
                    _ => {}
                }
            }
        }
        // Each output that a stage stores for each row has stride 0 along just its row.
        D::execute_rows(RowPlan {
            device,
            jobs: &self.jobs,
            kept: &mut self.kept,
        })
    }
}

impl Origin {
    fn of(job: &Job, name: Operand) -> Self {
        let Operand::Port(port) = name else {
            return Self::Statistic;
        };
        let inputs = job.params.len() + job.description.inputs.len();
        match (job.param_at(port), port.checked_sub(inputs)) {
            (Ok(param), _) => Self::Param(param),
            (_, Some(target)) => Self::Target(target),
            _ => Self::Argument(port),
        }
    }
}

/// What the call does with each output, and the stages that this takes.
fn uses<'r, D: Device>(job: &Job, shapes: &'r Shapes, summed: &[AxisSet]) -> (Uses, Rows<'r>) {
    let signature = &job.description.op.signature;
    let spanned = AxisSet::spanned_by(&shapes.whole);
    let across_rows = spanned.without(shapes.row);
    let (mut uses, mut rows) = (Uses::new(), Rows::new());
    rows.extend((signature.row).map(|_| (&shapes.whole[..], spanned.without(across_rows))));
    let ports = job.description.form.of(signature).outputs();
    for ((port, operand), &summed) in ports.zip(job.outputs()).zip(summed) {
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
                let row = (shapes.of_port(port), summed);
                let stage = rows
                    .iter()
                    .position(|known| *known == row)
                    .unwrap_or_else(|| {
                        rows.push(row);
                        rows.len() - 1
                    });
                stage
                    .checked_sub(1)
                    .map_or(Use::RowSum, |later| Use::Later(later as u8))
            }
        });
    }
    (uses, rows)
}

/// Where in their buffer the `first` stage puts what it hands on, with an element for each row, and that buffer's words.
fn statistics(job: &Job, first: &Stage, row: AxisSet) -> (Vec<Planned>, usize) {
    let (strides, rows) = job.dense_strides(|axis| !row.contains(axis));
    let (mut statistics, mut words) = (Vec::new(), 0_usize);
    for output in &first.program.outputs {
        if let Operand::Statistic(_) = output.operand {
            let dtype = first.program.dtype(output.value);
            let per_word = size_of::<u64>() / dtype.size();
            statistics.push(Planned {
                source: Source::Memory(Address::NULL, dtype),
                // What overflows can't be allocated.
                offset: words.wrapping_mul(per_word) as isize,
                strides,
            });
            words = words.saturating_add(rows.div_ceil(per_word));
        }
    }
    (statistics, words)
}

/// Whether the device can sum over the rows while it visits them. They must run along memory, in the first input.
fn sums_columns<D: Device>(job: &Job, shapes: &Shapes) -> bool {
    let innermost =
        (0..job.sizes.len()).find(|&axis| shapes.row.contains(axis) && job.sizes[axis] > 1);
    innermost.is_some_and(|axis| job.operands[0].strides[axis] == 1)
        && job.count() > 0
        && shapes.row_length() <= D::LONGEST_SUMMED_ROW
}
