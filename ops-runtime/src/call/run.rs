//! The one way into every op: checks a call, allocates its results, and hands it to the device.

use crate::call::argument::{Argument, Destination, Erased, Given, Target};
use crate::call::plan::{Job, Plan, Source};
use crate::call::recent::{self, Key};
use crate::call::reduce::Reduction;
use crate::call::shapes::Shapes;
use crate::call::table::PlannedTable;
use crate::element::{round_scalar, to_number};
use crate::error::{Cause, During, Outcome};
use crate::host::float_mode;
use crate::kernel::description::Description;
use crate::kernel::{Code, Kernel, form};
use crate::lanes::TypeList;
use crate::layout::{AxisSet, Layout};
use crate::{Device, Result};
use arrayvec::ArrayVec;
use opsmith_lang::ir::TableLeaf;
use opsmith_lang::ir::form::Form;
use opsmith_lang::{MAX_OPERANDS, Number};

/// Runs the method that is named `call`. The arguments are the op's, in order, and then any `dy`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn run<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList, D: Device>(
    call: &'static str,
    args: &[Argument<'_, D>],
    targets: &mut [Target<'_, D>],
) -> Result<()> {
    let description = const { &Description::with_loops::<K, F, Types>(D::RUNS_LOOPS) };
    if const { D::RUNS_LOOPS && matches!(K::CODE, Code::Loops(_)) }
        && D::run_unplanned(description, args, targets)
    {
        mark_written(targets);
        return Ok(());
    }
    run_described(call, description, args, targets)
}

#[inline(always)]
fn mark_written<D>(targets: &mut [Target<'_, D>]) {
    for target in targets {
        if let Destination::New(slot) = &mut target.0 {
            slot.mark_written();
        }
    }
}

#[inline(never)]
pub(crate) fn run_described<D: Device>(
    call: &'static str,
    description: &'static Description,
    args: &[Argument<'_, D>],
    targets: &mut [Target<'_, D>],
) -> Result<()> {
    float_mode::with_standard(|| Call { description, args }.run(targets)).during(call)
}

pub(super) struct Call<'c, D: Device> {
    description: &'static Description,
    pub args: &'c [Argument<'c, D>],
}

impl<D: Device> Call<'_, D> {
    fn run(&self, targets: &mut [Target<'_, D>]) -> Outcome<()> {
        self.description.check_constants()?;
        let device = &self.device(targets)?;
        let job = &mut Job::new(self.description);
        let Description { op, form, .. } = *self.description;
        let repeat = |reduction: &mut Reduction, targets: &mut [Target<D>]| {
            self.add_params(job, reduction.row_length)?;
            reduction.allocate(device, targets)?;
            reduction.run(device, self, job, targets)
        };
        let may_reduce = op.signature.row.is_some() || form == Form::Backward;
        match may_reduce.then(|| recent::with_kept(self.description, self.args, targets, repeat)) {
            Some(Some(outcome)) => outcome?,
            _ => self.plan_and_run(device, job, targets)?,
        }
        mark_written(targets);
        Ok(())
    }

    #[inline(never)]
    fn plan_and_run(
        &self,
        device: &D,
        job: &mut Job,
        targets: &mut [Target<'_, D>],
    ) -> Outcome<()> {
        let mut shapes = Shapes::EMPTY;
        shapes.find(self.description, self.args, targets)?;
        job.sizes.extend(shapes.whole.iter().rev().copied());
        self.add_params(job, shapes.row_length())?;
        let mut summed = ArrayVec::<_, MAX_OPERANDS>::new();
        self.prepare_targets(device, &shapes, targets, &mut summed)?;
        self.add_operands(job, &shapes, targets);
        let is_row_op = self.description.op.signature.row.is_some();
        if is_row_op || summed.iter().any(|&axes| axes != AxisSet::EMPTY) {
            let mut reduction = Reduction::new(job, &shapes, &summed, targets)?;
            reduction.run(device, self, job, targets)?;
            recent::keep(
                self.description,
                Key::new(&shapes, self.args, targets),
                reduction,
            );
        } else if !shapes.whole.contains(&0)
            && targets
                .iter()
                .any(|target| !matches!(target.0, Destination::Skipped))
        {
            job.simplify();
            // Each operand is a borrowed tensor on this device, broadcast to the job's shape.
            // Targets are borrowed exclusively, and one that is an input too has the same layout there.
            D::execute(Plan { device, job })?;
        }
        Ok(())
    }

    /// Checks the shape of each target or allocates it, and lists the axes that it is `summed` along.
    fn prepare_targets(
        &self,
        device: &D,
        shapes: &Shapes,
        targets: &mut [Target<'_, D>],
        summed: &mut ArrayVec<AxisSet, MAX_OPERANDS>,
    ) -> Outcome<()> {
        let shapes_of = |position| shapes.of_output(self.description, self.args, position);
        for (position, target) in targets.iter().enumerate() {
            let (expected, axes) = shapes_of(position);
            match &target.0 {
                Destination::Existing(place) if !place.layout.shape().iter().eq(expected) => {
                    return Err(Cause::OutputShape {
                        found: place.layout.shape().to_vec(),
                        expected: expected.to_vec(),
                    });
                }
                Destination::Skipped => summed.push(AxisSet::EMPTY),
                _ => summed.push(axes),
            }
        }
        for (position, target) in targets.iter_mut().enumerate() {
            if let Destination::New(slot) = &mut target.0 {
                slot.allocate(device, &Layout::row_major(shapes_of(position).0)?)?;
            }
        }
        Ok(())
    }

    /// Gives the job its inputs and then its outputs.
    fn add_operands(&self, job: &mut Job, shapes: &Shapes, targets: &[Target<'_, D>]) {
        let signature = &self.description.op.signature;
        for (position, arg) in self.args.iter().enumerate() {
            match (&arg.0, arg.place(targets)) {
                (_, Some(place)) => job.push_tensor(place),
                (Given::Operand(Erased::Scalar(value)), _) => {
                    job.push(Source::Scalar(self.scalar(position, *value)))
                }
                (Given::Index, _) if signature.is_row(position) => {
                    job.push_index(|axis| shapes.row.contains(axis))
                }
                (Given::Index, _) => {
                    let only = signature.args[position]
                        .axis
                        .and_then(|axis| shapes.axis(axis));
                    job.push_index(|axis| only.is_none_or(|only| only == axis))
                }
                _ => {}
            }
        }
        assert_eq!(
            (job.operands.len(), targets.len()),
            (
                self.description.inputs.len(),
                self.description.outputs.len()
            )
        );
        for target in targets {
            match target.place() {
                Some(place) => job.push_tensor(place),
                None => job.push(Source::Discard),
            }
        }
    }

    /// Gives the job its parameters and its tables, and checks them.
    fn add_params(&self, job: &mut Job, row_length: usize) -> Outcome<()> {
        let signature = &self.description.op.signature;
        for (position, (arg, declared)) in self.args.iter().zip(signature.args).enumerate() {
            match arg.0 {
                Given::Param(value) => job.params.push(value),
                Given::Row(_) => job.params.push(to_number(row_length as u64)),
                Given::Table(place) if declared.of_table == Some(TableLeaf::Missing) => {
                    let table = PlannedTable::new(signature, position, place)?;
                    job.params.extend(table.leaves(job.tables.len()));
                    job.tables.push(table);
                }
                _ => {}
            }
        }
        self.description.check_requirements(&job.params)
    }

    /// A scalar input, which only an op marked `#[round_scalars]` rounds to a narrow float.
    pub fn scalar(&self, position: usize, value: Number) -> Number {
        let Description { op, stored, .. } = self.description;
        match op.signature.args.get(position) {
            Some(arg) if op.rounds_scalars => round_scalar(arg.ty.at(stored), value),
            _ => value,
        }
    }

    fn device(&self, targets: &[Target<'_, D>]) -> Outcome<D> {
        let inputs = self
            .args
            .iter()
            .filter_map(|arg| arg.place(targets).or(arg.as_table()));
        let mut devices = inputs
            .chain(targets.iter().filter_map(Target::existing))
            .map(|place| place.device);
        let first = devices.next().expect("a call has a tensor");
        match devices.find(|&other| other != first) {
            Some(other) => Err(Cause::Devices(format!("{first:?}"), format!("{other:?}"))),
            None => Ok(first.clone()),
        }
    }
}
