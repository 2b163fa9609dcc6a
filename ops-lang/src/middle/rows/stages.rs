//! Sums each gradient over the axes that its input was broadcast along.
//!
//! Where those are the row's axes, that is one more reduction. Any others are the row of a later stage, which works the
//! terms out again from the inputs and from a few statistics of each row, and so needs no temporary of full size.

use super::program::{Operand, Operation, Output, Program, Slot, Store};
use crate::ir::{Reduction, Value};
use crate::middle::dependence::Variation;

/// What a call does with an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    /// Nothing.
    Skipped,
    /// Stores it as it is.
    Stored,
    /// Stores its sum over each row.
    RowSum,
    /// Stores its sum over all the rows.
    ColumnSum,
    /// Stores its sum over each row of a later stage, which is counted from 0.
    Later(u8),
}

impl Program<'_> {
    /// The program of each stage, given a use for each output. The first has the op's own row, and may have no outputs.
    pub fn stages(&self, uses: &[Use]) -> Vec<Self> {
        let mut first = Self {
            outputs: Vec::new(),
            ..self.clone()
        };
        let mut later = Vec::<Vec<Output>>::new();
        for (&output, &how) in self.outputs.iter().zip(uses) {
            match how {
                Use::Skipped => {}
                Use::Stored => first.outputs.push(output),
                Use::RowSum => first.store_sum(output),
                Use::ColumnSum => first.outputs.push(Output {
                    store: Store::ColumnSum,
                    ..output
                }),
                Use::Later(stage) => {
                    later.resize(later.len().max(usize::from(stage) + 1), Vec::new());
                    later[usize::from(stage)].push(output);
                }
            }
        }
        let mut statistics = Vec::new();
        let later: Vec<_> = later
            .iter()
            .map(|outputs| self.later_stage(outputs, &mut statistics))
            .collect();
        first.outputs.extend(
            statistics
                .into_iter()
                .enumerate()
                .map(|(number, value)| Output {
                    value,
                    operand: Operand::Statistic(number),
                    store: Store::Row,
                }),
        );
        [first.tidied(|value| value)]
            .into_iter()
            .chain(later)
            .collect()
    }

    fn store_sum(&mut self, output: Output) {
        let value = self.reduce(Reduction::Sum, output.value, None);
        self.outputs.push(Output {
            value,
            store: Store::Row,
            ..output
        });
    }

    /// It adds the values that it reads from the first stage to the `statistics`.
    fn later_stage(&self, outputs: &[Output], statistics: &mut Vec<Value>) -> Self {
        let is_per_row = |value| self.variation(value) == Variation::Row;
        let is_needed = self.needed(outputs.iter().map(|output| output.value), is_per_row);
        let mut stage = Self {
            steps: Vec::new(),
            outputs: Vec::new(),
            ..self.clone()
        };
        let mut names: Vec<Value> = (0..self.values.len()).collect();
        for step in &self.steps {
            if !is_per_row(step.outs[0]) {
                stage.steps.push(step.clone());
                continue;
            }
            for &out in step.outs.iter().filter(|&&out| is_needed[out]) {
                let operand = match step.operation {
                    Operation::Input(input) => self.inputs[input],
                    _ => Operand::Statistic(
                        statistics
                            .iter()
                            .position(|&known| known == out)
                            .unwrap_or_else(|| {
                                statistics.push(out);
                                statistics.len() - 1
                            }),
                    ),
                };
                // The first stage's rows cut across this one's.
                names[out] = stage.input(
                    operand,
                    Slot {
                        variation: Variation::Element,
                        ..self.values[out]
                    },
                );
            }
        }
        outputs.iter().for_each(|&output| stage.store_sum(output));
        stage.tidied(|value| names.get(value).copied().unwrap_or(value))
    }
}
