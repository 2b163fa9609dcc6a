//! What a call should give, from an evaluation of one element or one row at a time, and whether an output agrees.

use super::Evaluator;
use super::allowance::{Allowance, Trials};
use super::case::{HostTensor, Item, walk};
use super::evaluator::{Evaluated, Point};
use super::reduce::reduce;
use super::scene::{Operands, row_major_strides};
use super::values::identical;
use crate::Device;
use crate::element::{round_to, to_number};
use opsmith_lang::ir::form::Port;
use opsmith_lang::ir::{Reduction, TableLeaf};
use opsmith_lang::{DType, Number};
use std::cell::OnceCell;

pub(super) struct Expected<'e> {
    evaluator: &'e Evaluator,
    /// Rows that are alike share one.
    evaluations: Vec<Evaluation>,
    outputs: Vec<Output>,
}

struct Evaluation {
    point: Point,
    evaluated: Evaluated,
    /// They are slow to run, and seldom needed.
    trials: OnceCell<Trials>,
}

/// An element has one term, unless it is the gradient of an input that broadcasts.
struct Output {
    dtype: DType,
    /// In row-major order.
    elements: Vec<Number>,
    /// Those of each element in turn.
    terms: Vec<Term>,
}

/// An evaluation, and a position in its row.
type Term = (usize, usize);

impl<'e> Expected<'e> {
    /// The `outputs` give their shapes and dtypes.
    pub fn new(evaluator: &'e Evaluator, operands: &Operands, outputs: &[&HostTensor]) -> Self {
        let mut evaluations = Vec::<Evaluation>::new();
        let has_rows = evaluator.signature().row.is_some();
        let evaluate = |point: Point| {
            let mut earlier = evaluations.iter().take_while(|_| has_rows);
            earlier
                .position(|earlier| earlier.point == point)
                .unwrap_or_else(|| {
                    evaluations.push(Evaluation {
                        evaluated: evaluator.evaluate(&point),
                        point,
                        trials: OnceCell::new(),
                    });
                    evaluations.len() - 1
                })
        };
        let of_rows: Vec<_> = points(evaluator, operands)
            .into_iter()
            .map(evaluate)
            .collect();
        let output = |(output, (port, tensor)): (usize, (Port, &&HostTensor))| {
            let (dtype, count) = (tensor.dtype, tensor.shape.iter().product());
            let terms = terms(operands, port, &tensor.shape, &of_rows);
            let value = |&(row, at): &Term| evaluations[row].evaluated.outputs[output][at];
            let values: Vec<_> = terms.iter().map(value).collect();
            let sum = |element| {
                let terms = share(&values, count, element);
                round_to(
                    dtype,
                    reduce(Reduction::Sum, terms, dtype.compute(), &mut ()),
                )
            };
            Output {
                dtype,
                elements: (0..count).map(sum).collect(),
                terms,
            }
        };
        let ports = evaluator.ports().outputs();
        Self {
            outputs: ports.zip(outputs).enumerate().map(output).collect(),
            evaluator,
            evaluations,
        }
    }

    /// Compares an output's elements, in row-major order.
    pub fn compare<D: Device>(&self, output: usize, found: &[Number]) -> Result<(), String> {
        let Output {
            elements, terms, ..
        } = &self.outputs[output];
        for (element, (&found, &expected)) in found.iter().zip(elements).enumerate() {
            if identical(found, expected) {
                continue;
            }
            let terms = share(terms, elements.len(), element);
            let read_nan = |term: &Term| self.evaluations[term.0].evaluated.read_nan;
            if terms.iter().any(read_nan)
                || !D::KEEPS_BITS && self.is_tolerated(output, terms, found)
            {
                continue;
            }
            let (judge, place) = match self.evaluator.signature().row {
                None => ("the scalar function", String::new()),
                Some(_) => ("a plain evaluation", format!("element {element} of ")),
            };
            let args = self.describe(terms);
            return Err(format!(
                "gave {found} in {place}output {output} for {args}, but {judge} expects {expected}"
            ));
        }
        Ok(())
    }

    fn describe(&self, terms: &[Term]) -> String {
        let args = |term: &Term| self.evaluator.describe(&self.evaluations[term.0].point);
        match terms {
            [] => "no elements".into(),
            [only] => args(only),
            [first, rest @ ..] => format!("{} and {} more terms", args(first), rest.len()),
        }
    }

    /// Whether `found` will do from a device that keeps only a tolerance.
    fn is_tolerated(&self, output: usize, terms: &[Term], found: Number) -> bool {
        let admits = |is_conditioned: bool| {
            let allowance = |&(row, at): &Term| {
                let Evaluation {
                    point,
                    evaluated,
                    trials,
                } = &self.evaluations[row];
                let expected = evaluated.outputs[output][at];
                if !is_conditioned {
                    return Allowance::stated(expected);
                }
                let trials = trials.get_or_init(|| Trials::run(self.evaluator, point));
                Allowance::conditioned(trials, expected, output, at)
            };
            let total = terms.iter().map(allowance).reduce(Allowance::plus);
            total.is_some_and(|total| total.admits(found, self.outputs[output].dtype))
        };
        admits(false) || admits(true)
    }
}

/// One of `count` equal parts.
fn share<T>(items: &[T], count: usize, which: usize) -> &[T] {
    let size = items.len() / count;
    &items[which * size..][..size]
}

/// That of each row, in row-major order.
fn points(evaluator: &Evaluator, operands: &Operands) -> Vec<Point> {
    let Operands { shape, row, args } = operands;
    let (rows, length) = (operands.rows(), operands.length());
    let number = |count: usize| to_number(count as u64);
    let by_rows = |(position, (port, arg)): (usize, (Port, &Item))| match arg {
        Item::Tensor(tensor) => {
            let places = tensor.places_in(&operands.shape_of(port), row);
            places
                .into_iter()
                .map(|place| tensor.buffer[place])
                .collect()
        }
        Item::Scalar(value) => vec![*value; rows],
        Item::Table(table) => vec![TableLeaf::missing(table.dtype); rows],
        Item::Axes(_) => vec![number(length); rows],
        Item::Absent if evaluator.signature().is_row(position) => {
            Vec::from_iter((0..length).map(number)).repeat(rows)
        }
        Item::Absent => {
            let mut strides = row_major_strides(shape);
            if let Some(axis) = evaluator.signature().args[position].axis {
                strides.fill(0);
                strides[axis.rem_euclid(shape.len() as i32) as usize] = 1;
            }
            let indices = walk(shape, &strides, 0, row);
            indices.into_iter().map(number).collect()
        }
    };
    let args: Vec<Vec<_>> = evaluator
        .ports()
        .inputs()
        .zip(args)
        .enumerate()
        .map(by_rows)
        .collect();
    let point = |row| {
        args.iter()
            .map(|arg| share(arg, rows, row).to_vec())
            .collect()
    };
    (0..rows).map(point).collect()
}

/// The terms of each element of an output that has this `shape`, in row-major order over the axes that it sums.
fn terms(operands: &Operands, port: Port, shape: &[usize], of_rows: &[usize]) -> Vec<Term> {
    let whole = operands.shape_of(port);
    let strides = row_major_strides(&whole);
    let length: usize = operands.row.iter().map(|&axis| whole[axis]).product();
    let mut at_positions = vec![(0, 0); whole.iter().product()];
    for (nth, position) in walk(&whole, &strides, 0, &operands.row)
        .into_iter()
        .enumerate()
    {
        at_positions[position] = (of_rows[nth / length], nth % length);
    }
    let missing = whole.len() - shape.len();
    let is_summed = |&axis: &usize| axis < missing || shape[axis - missing] == 1;
    let summed: Vec<_> = (0..whole.len()).filter(is_summed).collect();
    let positions = walk(&whole, &strides, 0, &summed);
    positions
        .into_iter()
        .map(|position| at_positions[position])
        .collect()
}
