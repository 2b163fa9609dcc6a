//! One scene's operands, and the check of a call on them against what is expected.

use super::Evaluator;
use super::case::{Case, HostTensor, Item};
use super::expected::Expected;
use super::sample::Sampler;
use super::scene::{Operands, Scene};
use super::values::identical;
use crate::{Device, Error, Result};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::{Destination, Form, Port, PortKind};
use opsmith_lang::{DType, Number};

pub(super) struct Trial<'t> {
    evaluator: &'t Evaluator,
    types: &'t [DType],
    operands: Operands,
    /// Somewhere for each result of an `_into` to go.
    results: Vec<HostTensor>,
    /// Whether an `_into` is given `None` for its last gradient.
    pub skips_last: bool,
    expected: Expected<'t>,
}

enum Failure {
    Refused(Error),
    /// What the call did wrong.
    Wrong(String),
}

impl<'t> Trial<'t> {
    pub fn new(
        evaluator: &'t Evaluator,
        types: &'t [DType],
        sampler: &mut Sampler,
        scene: Scene,
    ) -> Self {
        let (form, operands) = (evaluator.description.form, scene.operands(sampler));
        let args = &operands.args;
        let shape_of = |port: Port| match (form, port.kind) {
            (Form::Backward, PortKind::Gradient(arg)) => match &args[arg] {
                Item::Tensor(input) => input.shape.clone(),
                _ => Vec::new(),
            },
            _ => operands.shape_of(port),
        };
        let results: Vec<_> = (args.len()..)
            .zip(evaluator.ports().results())
            .map(|(item, port)| scene.lay_out(port.ty.at(types), &shape_of(port), item))
            .collect();
        let updated = evaluator.signature().with_role(Role::Updated);
        let updated = updated.map(|arg| match &args[arg] {
            Item::Tensor(tensor) => tensor,
            _ => unreachable!("only a tensor is updated"),
        });
        let outputs: Vec<_> = results.iter().chain(updated).collect();
        Self {
            evaluator,
            types,
            skips_last: scene.has_scalars() && form != Form::Value && results.len() > 1,
            expected: Expected::new(evaluator, &operands, &outputs),
            operands,
            results,
        }
    }

    /// The elements that a call goes over.
    pub fn count(&self) -> usize {
        self.operands.shape.iter().product()
    }

    #[track_caller]
    pub fn check<D: Device>(
        &self,
        device: &D,
        device_name: &str,
        destination: Destination,
        call: fn(&mut Case<'_, D>) -> Result<()>,
    ) {
        let items = self.items(destination);
        let failure = match self.compare(device, destination, &items, call) {
            Ok(()) => return,
            #[cfg(feature = "wgpu")]
            Err(Failure::Refused(error))
                if super::devices::is_stated(&error, self.evaluator, &items) =>
            {
                return super::devices::report_refusal(error.cause());
            }
            Err(Failure::Refused(error)) => format!("failed: {error}"),
            Err(Failure::Wrong(what)) => what,
        };
        let types: Vec<_> = self.types.iter().map(|dtype| dtype.name()).collect();
        let Operands { shape, row, .. } = &self.operands;
        let row = (!row.is_empty()).then(|| format!(" along {row:?}"));
        panic!(
            "`{}{}{}` for [{}] on {device_name}, in shape {shape:?}{}, {failure}",
            self.evaluator.name(),
            self.evaluator.description.form.suffix(),
            destination.suffix(),
            types.join(", "),
            row.unwrap_or_default()
        );
    }

    /// The arguments, and then the results.
    fn items(&self, destination: Destination) -> Vec<Item> {
        let given = match destination {
            Destination::Into => self.results.len() - usize::from(self.skips_last),
            _ => 0,
        };
        let mut items = self.operands.args.clone();
        items.extend(self.results[..given].iter().cloned().map(Item::Tensor));
        items.extend(self.results[given..].iter().map(|_| Item::Absent));
        items
    }

    fn compare<D: Device>(
        &self,
        device: &D,
        destination: Destination,
        items: &[Item],
        call: fn(&mut Case<'_, D>) -> Result<()>,
    ) -> Result<(), Failure> {
        let mut case = Case::new(device, destination, items, self.operands.args.len())
            .map_err(Failure::Refused)?;
        call(&mut case).map_err(Failure::Refused)?;
        for (output, (shape, elements)) in case.kept.take().into_iter().enumerate() {
            self.compare_new::<D>(output, &shape, &elements)
                .map_err(Failure::Wrong)?;
        }
        for (item, before) in items.iter().enumerate() {
            if let Item::Tensor(before) = before {
                let after = case.buffer(item).map_err(Failure::Refused)?;
                self.compare_given::<D>(self.output_in(item, destination), before, after)
                    .map_err(Failure::Wrong)?;
            }
        }
        Ok(())
    }

    /// The output that a call writes to an item. Updated arguments come after the results.
    fn output_in(&self, item: usize, destination: Destination) -> Option<usize> {
        let mut updated = self.evaluator.signature().with_role(Role::Updated);
        match updated.position(|arg| arg == item) {
            Some(position) => Some(self.results.len() + position),
            None if item == 0 && destination == Destination::Assign => Some(0),
            None => item.checked_sub(self.operands.args.len()),
        }
    }

    /// Compares a tensor that the call made.
    fn compare_new<D: Device>(
        &self,
        output: usize,
        shape: &[usize],
        elements: &[Number],
    ) -> Result<(), String> {
        let result = &self.results[output];
        if shape != result.shape {
            return Err(format!(
                "gave shape {shape:?}, but should give {:?}",
                result.shape
            ));
        }
        self.expected.compare::<D>(output, elements)
    }

    /// Compares the buffer of a tensor that the call was given. All but an output's elements must be as before.
    fn compare_given<D: Device>(
        &self,
        output: Option<usize>,
        before: &HostTensor,
        mut after: Vec<Number>,
    ) -> Result<(), String> {
        if let Some(output) = output {
            let places = before.places();
            let elements: Vec<_> = places.iter().map(|&place| after[place]).collect();
            self.expected.compare::<D>(output, &elements)?;
            for place in places {
                after[place] = before.buffer[place];
            }
        }
        match after
            .iter()
            .zip(&before.buffer)
            .all(|(&now, &was)| identical(now, was))
        {
            true => Ok(()),
            false => Err("wrote to an input, or to the gaps of an output".into()),
        }
    }
}
