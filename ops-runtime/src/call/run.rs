//! The one way into every op: checks a call, allocates its results, and hands it to the device.

use crate::call::argument::{Argument, Destination, Erased, Given, Target};
use crate::call::plan::{Job, Plan, Source};
use crate::call::reduce::Reduction;
use crate::call::shapes::Shapes;
use crate::call::table::PlannedTable;
use crate::element::{round_scalar, to_number};
use crate::error::{Cause, During, Outcome};
use crate::host::float_mode;
use crate::kernel::description::Description;
use crate::kernel::{Code, Kernel, form};
use crate::lanes::TypeList;
use crate::{Device, Result};
use opsmith_lang::Number;
use opsmith_lang::ir::TableLeaf;
use opsmith_lang::ir::form::Form;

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

struct Call<'c, D: Device> {
    description: &'static Description,
    args: &'c [Argument<'c, D>],
}

impl<D: Device> Call<'_, D> {
    fn run(&self, targets: &mut [Target<'_, D>]) -> Outcome<()> {
        self.description.check_constants()?;
        let device = &self.device(targets)?;
        let shapes = Shapes::of(self.description, self.args, targets)?;
        let result_shape = |position| shapes.of_output(self.description, self.args, position);
        let job = &mut Job::new(self.description, &shapes.whole);
        self.add_params(job, &shapes)?;
        self.description.check_requirements(&job.params)?;
        for (position, target) in targets.iter().enumerate() {
            let expected = result_shape(position);
            if let Some(found) = target
                .existing()
                .map(|place| place.layout.shape())
                .filter(|&found| found != expected)
            {
                return Err(Cause::OutputShape {
                    found: found.to_vec(),
                    expected: expected.to_vec(),
                });
            }
        }
        for (position, target) in targets.iter_mut().enumerate() {
            if let Destination::New(slot) = &mut target.0 {
                slot.allocate(device, result_shape(position))?;
            }
        }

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
        for target in &*targets {
            match target.place() {
                Some(place) => job.push_tensor(place),
                None => job.push(Source::Discard),
            }
        }
        let may_reduce = signature.row.is_some() || self.description.form == Form::Backward;
        if may_reduce && let Some(reduction) = Reduction::of(job, &shapes, self.args)? {
            reduction.run(device, job)?;
        } else if !shapes.whole.contains(&0)
            && targets.iter().any(|target| target.place().is_some())
        {
            job.simplify();
            // Each operand is a borrowed tensor on this device, broadcast to the job's shape.
            // Targets are borrowed exclusively, and one that is an input too has the same layout there.
            D::execute(Plan { device, job })?;
        }
        mark_written(targets);
        Ok(())
    }

    /// Gives the job its parameters and its tables.
    fn add_params(&self, job: &mut Job, shapes: &Shapes) -> Outcome<()> {
        let signature = &self.description.op.signature;
        for (position, (arg, declared)) in self.args.iter().zip(signature.args).enumerate() {
            match arg.0 {
                Given::Param(value) => job.params.push(value),
                Given::Row(_) => job.params.push(to_number(shapes.row_length() as u64)),
                Given::Table(place) if declared.of_table == Some(TableLeaf::Missing) => {
                    let table = PlannedTable::new(signature, position, place)?;
                    job.params.extend(table.leaves(job.tables.len()));
                    job.tables.push(table);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A scalar input, which only an op marked `#[round_scalars]` rounds to a narrow float.
    fn scalar(&self, position: usize, value: Number) -> Number {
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
