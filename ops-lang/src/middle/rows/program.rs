//! One form of an op over rows: a flat list of steps, with every callee in place and a dtype for every value.

use super::routine::Routine;
use crate::ir::{Reduction, Value};
use crate::middle::dependence::Variation;
use crate::{DType, Number};
use std::collections::HashMap;

/// Steps, each after those that it reads.
#[derive(Clone, Debug, Default)]
pub struct Program<'a> {
    /// By [`Value`].
    pub values: Vec<Slot>,
    /// What [`Operation::Input`] reads.
    pub inputs: Vec<Operand>,
    /// What [`Operation::Apply`] runs.
    pub routines: Vec<Routine<'a>>,
    /// The work.
    pub steps: Vec<Step>,
    /// What is stored.
    pub outputs: Vec<Output>,
    /// Whether its call [is short](crate::ir::storage::is_short).
    pub is_short: bool,
}

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// Never a half.
    pub dtype: DType,
    /// `Call`, `Row` or `Element`.
    pub variation: Variation,
}

/// Defines values, which all have one variation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Step {
    pub operation: Operation,
    pub args: Vec<Value>,
    pub outs: Vec<Value>,
    /// A bool. Where it is false any `outs` will do, and a step with a `while` in it mustn't run, since it might never end.
    /// It varies by element only in a stage that sums a gradient, and never for a reduction.
    pub guard: Option<Value>,
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Reads one of the [inputs](Program::inputs).
    Input(usize),
    /// Gives a number.
    Literal(Number),
    /// Runs one of the [routines](Program::routines), as often as its most varied argument changes.
    Apply(usize),
    /// Takes a term for each element of the row, even if they are all the same.
    Reduce(Reduction),
}

/// What a call gives a program to read or to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// By its position among the form's [ports](crate::ir::form::FormSignature::ports).
    Port(usize),
    /// A temporary with one element for each row, which the first stage writes and later ones read.
    Statistic(usize),
}

/// A value, and where it goes.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Output {
    pub value: Value,
    pub operand: Operand,
    pub store: Store,
}

/// How an output is stored. Its value may vary less than that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// At each element.
    Element,
    /// Once for each row.
    Row,
    /// At each position, as the sum over all the rows. Only for a device that asks for it.
    ColumnSum,
}

impl Step {
    /// Its arguments and its guard.
    pub fn reads(&self) -> impl Iterator<Item = Value> {
        self.args.iter().copied().chain(self.guard)
    }
}

impl<'a> Program<'a> {
    /// That of a value.
    pub fn variation(&self, value: Value) -> Variation {
        self.values[value].variation
    }

    /// That of a value.
    pub fn dtype(&self, value: Value) -> DType {
        self.values[value].dtype
    }

    pub(super) fn value(&mut self, dtype: DType, variation: Variation) -> Value {
        self.values.push(Slot { dtype, variation });
        self.values.len() - 1
    }

    pub(super) fn input(&mut self, operand: Operand, slot: Slot) -> Value {
        self.inputs.push(operand);
        self.define(Operation::Input(self.inputs.len() - 1), &[], slot, None)
    }

    /// The positions, among its inputs and then its outputs, of those that are read or written at each element.
    pub fn element_operands(&self) -> impl Iterator<Item = usize> {
        let inputs = self.steps.iter().filter_map(|step| match step.operation {
            Operation::Input(input) if self.variation(step.outs[0]) == Variation::Element => {
                Some(input)
            }
            _ => None,
        });
        let outputs = (self.inputs.len()..).zip(&self.outputs);
        let outputs = outputs.filter(|(_, output)| output.store == Store::Element);
        inputs.chain(outputs.map(|(operand, _)| operand))
    }

    pub(super) fn literal(&mut self, number: Number) -> Value {
        let slot = Slot {
            dtype: number.dtype,
            variation: Variation::Call,
        };
        self.define(Operation::Literal(number), &[], slot, None)
    }

    pub(super) fn reduce(
        &mut self,
        reduction: Reduction,
        term: Value,
        guard: Option<Value>,
    ) -> Value {
        let slot = Slot {
            variation: Variation::Row,
            ..self.values[term]
        };
        self.define(Operation::Reduce(reduction), &[term], slot, guard)
    }

    /// Gives values of these `dtypes`.
    pub(super) fn apply(
        &mut self,
        routine: usize,
        args: &[Value],
        dtypes: &[DType],
        guard: Option<Value>,
    ) -> Vec<Value> {
        let reads = args.iter().copied().chain(guard);
        let variation = reads
            .map(|read| self.variation(read))
            .fold(Variation::Call, Ord::max);
        let outs: Vec<_> = dtypes
            .iter()
            .map(|&dtype| self.value(dtype, variation))
            .collect();
        let operation = Operation::Apply(routine);
        self.steps.push(Step {
            operation,
            args: args.to_vec(),
            outs: outs.clone(),
            guard,
        });
        outs
    }

    fn define(
        &mut self,
        operation: Operation,
        args: &[Value],
        slot: Slot,
        guard: Option<Value>,
    ) -> Value {
        let out = self.value(slot.dtype, slot.variation);
        self.steps.push(Step {
            operation,
            args: args.to_vec(),
            outs: vec![out],
            guard,
        });
        out
    }

    /// For each value, whether the `wanted` need it. The search goes no further than values that are `given`.
    pub(super) fn needed(
        &self,
        wanted: impl IntoIterator<Item = Value>,
        given: impl Fn(Value) -> bool,
    ) -> Vec<bool> {
        let mut is_needed = vec![false; self.values.len()];
        wanted.into_iter().for_each(|value| is_needed[value] = true);
        for step in self.steps.iter().rev() {
            if step.outs.iter().any(|&out| is_needed[out] && !given(out)) {
                step.reads().for_each(|read| is_needed[read] = true);
            }
        }
        is_needed
    }

    /// A program with just what its outputs need, each step once, and nothing else numbered. It knows each value that
    /// is `renamed` by its other name.
    pub(super) fn tidied(&self, renamed: impl Fn(Value) -> Value) -> Self {
        let mut program = self.clone();
        for step in &mut program.steps {
            (step.args.iter_mut().chain(&mut step.guard)).for_each(|read| *read = renamed(*read));
        }
        program
            .outputs
            .iter_mut()
            .for_each(|output| output.value = renamed(output.value));
        let is_needed =
            program.needed(program.outputs.iter().map(|output| output.value), |_| false);

        let mut tidy = Self {
            is_short: self.is_short,
            ..Self::default()
        };
        let mut names = vec![Value::MAX; program.values.len()];
        let mut routines = HashMap::new();
        let mut done = HashMap::<_, Vec<Value>>::new();
        for step in program
            .steps
            .iter()
            .filter(|step| step.outs.iter().any(|&out| is_needed[out]))
        {
            let args: Vec<_> = step.args.iter().map(|&arg| names[arg]).collect();
            let guard = step.guard.map(|guard| names[guard]);
            let key = |guard| (step.operation, args.clone(), guard);
            let outs = done
                .get(&key(None))
                .or(done.get(&key(guard)))
                .cloned()
                .unwrap_or_else(|| match step.operation {
                    Operation::Input(input) => {
                        vec![tidy.input(self.inputs[input], self.values[step.outs[0]])]
                    }
                    Operation::Literal(number) => vec![tidy.literal(number)],
                    Operation::Reduce(reduction) => vec![tidy.reduce(reduction, args[0], guard)],
                    Operation::Apply(routine) => {
                        let routine = *routines.entry(routine).or_insert_with(|| {
                            tidy.routines.push(self.routines[routine].clone());
                            tidy.routines.len() - 1
                        });
                        let dtypes: Vec<_> = step.outs.iter().map(|&out| self.dtype(out)).collect();
                        tidy.apply(routine, &args, &dtypes, guard)
                    }
                });
            step.outs
                .iter()
                .zip(&outs)
                .for_each(|(&out, &name)| names[out] = name);
            done.insert(key(guard), outs);
        }
        let output = |output: &Output| Output {
            value: names[output.value],
            ..*output
        };
        tidy.outputs = program.outputs.iter().map(output).collect();
        tidy
    }
}
