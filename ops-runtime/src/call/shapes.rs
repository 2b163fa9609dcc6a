//! The shapes of a call: what its arguments broadcast to, its row, and what each result must be.

use super::argument::{Argument, Given, Target};
use super::row::AxisList;
use crate::error::{Cause, Outcome};
use crate::kernel::description::Description;
use crate::layout::{Axes, AxisSet, broadcast, broadcasts_to, checked_shape};
use opsmith_lang::ir::form::{Form, Port, PortKind};

pub(super) struct Shapes {
    /// That of the op's arguments together.
    pub whole: Axes<usize>,
    /// The same, with 1 along the row. Only a row op has it.
    pub per_row: Axes<usize>,
    pub row: AxisSet,
}

impl Shapes {
    pub const EMPTY: Self = Self {
        whole: Axes::new_const(),
        per_row: Axes::new_const(),
        row: AxisSet::EMPTY,
    };

    /// Fills in empty ones, which spares a copy. Any `dy` must fit the shape of its output.
    pub fn find<D>(
        &mut self,
        description: &Description,
        args: &[Argument<D>],
        targets: &[Target<D>],
    ) -> Outcome<()> {
        let signature = &description.op.signature;
        for (arg, declared) in args.iter().zip(signature.args) {
            match declared.is_per_row {
                true => broadcast(
                    &mut self.whole,
                    &Axes::from_iter(arg.shape(targets).iter().map(|_| 1)),
                )?,
                false => broadcast(&mut self.whole, arg.shape(targets))?,
            }
        }
        // A fill has only its target to take a shape from.
        if let ([only], [target]) = (args, targets)
            && let (None, Some(filled)) = (only.place(targets), target.existing())
        {
            broadcast(&mut self.whole, filled.layout.shape())?;
        }
        let ports = description.form.of(signature);
        let refusal = |port: Port, found: &[usize], shapes: &Self| match port.is_per_row {
            true => Cause::PerRowShape {
                name: ports.name(port),
                found: found.to_vec(),
                expected: shapes.per_row.to_vec(),
            },
            false => Cause::BroadcastTo(found.to_vec(), shapes.whole.to_vec()),
        };
        if let Some(Given::Row(axes)) = signature.row.map(|row| &args[row].0) {
            self.row = resolve(*axes, &self.whole)?;
            self.per_row.extend(self.row.collapse(&self.whole));
            let per_row = ports.inputs().zip(args).take(signature.args.len());
            for (port, arg) in per_row.filter(|input| input.0.is_per_row) {
                let found = arg.shape(targets);
                if !self.row.collapse(found).eq(found.iter().copied())
                    || broadcast(&mut self.per_row, found).is_err()
                {
                    return Err(refusal(port, found, self));
                }
                broadcast(&mut self.whole, found)?;
            }
        }
        if description.form == Form::Backward {
            for (port, dy) in ports.inputs().zip(args).skip(signature.args.len()) {
                if !broadcasts_to(dy.shape(targets), self.of_port(port)) {
                    return Err(refusal(port, dy.shape(targets), self));
                }
            }
        }
        for arg in signature.args {
            if let Some(axis) = arg.axis
                && self.axis(axis).is_none()
            {
                return Err(Cause::IndexAxis(arg.name, axis, self.whole.to_vec()));
            }
        }
        checked_shape(&self.whole)?;
        Ok(())
    }

    /// That of the output at this position, and the axes that it is summed along. A backward pass gives each input's own.
    #[inline]
    pub fn of_output<'s, D>(
        &'s self,
        description: &Description,
        args: &'s [Argument<D>],
        position: usize,
    ) -> (&'s [usize], AxisSet) {
        let Description { op, form, .. } = *description;
        if form != Form::Backward {
            let is_per_row = op.signature.row.is_some() && op.signature.is_per_row_output(position);
            let shape = if is_per_row {
                &self.per_row
            } else {
                &self.whole
            };
            return (shape, AxisSet::EMPTY);
        }
        let port = form.of(&op.signature).outputs().nth(position);
        let port = port.expect("a call has a target for each output");
        let shape = match port.kind {
            PortKind::Gradient(arg) => args[arg].shape(&[]),
            _ => self.of_port(port),
        };
        let spanned = AxisSet::spanned_by(self.of_port(port));
        (shape, spanned.without(AxisSet::spanned_by(shape)))
    }

    /// The shape that a port has a value for each element of.
    pub fn of_port(&self, port: Port) -> &[usize] {
        if port.is_per_row {
            &self.per_row
        } else {
            &self.whole
        }
    }

    /// One of the call's axes, counted from the last, if it has it.
    pub fn axis(&self, written: i32) -> Option<usize> {
        from_last(written.into(), self.whole.len())
    }

    pub fn row_length(&self) -> usize {
        self.row.sizes(&self.whole).product()
    }
}

#[inline]
fn from_last(written: i128, rank: usize) -> Option<usize> {
    let counted = if written < 0 {
        -1 - written
    } else {
        rank as i128 - 1 - written
    };
    usize::try_from(counted).ok().filter(|&axis| axis < rank)
}

#[inline]
pub(super) fn resolve(axes: &dyn AxisList, shape: &[usize]) -> Outcome<AxisSet> {
    let (mut row, mut refused) = (AxisSet::EMPTY, None);
    axes.__each_axis(
        shape.len(),
        &mut |written| match from_last(written, shape.len()) {
            Some(axis) if !row.contains(axis) => row = row.with(axis),
            _ => refused = refused.or(Some(written)),
        },
    );
    match refused.map(|written| (written, from_last(written, shape.len()))) {
        None => Ok(row),
        Some((written, None)) => Err(Cause::Axis(written, shape.to_vec())),
        Some((_, Some(axis))) => Err(Cause::RepeatedAxis(shape.len() - 1 - axis, shape.to_vec())),
    }
}
