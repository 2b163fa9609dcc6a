//! What the scalar function gives at each position of a call, and whether an output agrees.

use super::Evaluator;
use super::allowance::Allowance;
use super::case::{HostTensor, Item};
use super::evaluator::Evaluated;
use super::values::{identical, ulp};
use crate::Device;
use crate::element::{round_to, to_number};
use opsmith_lang::{DType, Number};

pub(super) struct Expected<'e> {
    evaluator: &'e Evaluator,
    pub shape: Vec<usize>,
    /// In row-major order.
    points: Vec<Point>,
}

struct Point {
    args: Vec<Number>,
    evaluated: Evaluated,
}

impl<'e> Expected<'e> {
    pub fn new(evaluator: &'e Evaluator, shape: Vec<usize>, args: &[Item]) -> Self {
        let point = |position: usize| {
            let value = |arg: &Item| match arg {
                Item::Tensor(tensor) => tensor.buffer[tensor.locate(&shape, position)],
                Item::Scalar(value) => *value,
                Item::Absent => to_number(position as u64),
            };
            let args: Vec<_> = args.iter().map(value).collect();
            let evaluated = evaluator.evaluate(&args);
            Point { args, evaluated }
        };
        let points = (0..shape.iter().product()).map(point).collect();
        Self {
            evaluator,
            shape,
            points,
        }
    }

    /// Compares an output that is in `buffer`, laid out as `tensor` is.
    pub fn compare<D: Device>(
        &self,
        output: usize,
        tensor: &HostTensor,
        buffer: &[Number],
    ) -> Result<(), String> {
        let mut points_at = vec![Vec::new(); buffer.len()];
        for (position, point) in self.points.iter().enumerate() {
            points_at[tensor.locate(&self.shape, position)].push(point);
        }
        tensor.places().into_iter().try_for_each(|place| {
            let element = Sum {
                evaluator: self.evaluator,
                points: &points_at[place],
                output,
                dtype: tensor.dtype,
            };
            element.compare::<D>(buffer[place])
        })
    }
}

/// An element of an output. It has one term, unless it is the gradient of an input that broadcasts.
struct Sum<'s> {
    evaluator: &'s Evaluator,
    points: &'s [&'s Point],
    output: usize,
    dtype: DType,
}

impl Sum<'_> {
    fn compare<D: Device>(&self, found: Number) -> Result<(), String> {
        let expected = self.expected();
        if identical(found, expected)
            || self.is_reordered(found)
            || self.points.iter().any(|point| point.evaluated.read_nan)
            || !D::KEEPS_BITS && self.is_tolerated(found)
        {
            return Ok(());
        }
        let args = match self.points {
            [] => "no elements".into(),
            [only] => self.evaluator.describe(&only.args),
            [first, rest @ ..] => {
                format!(
                    "{} and {} more terms",
                    self.evaluator.describe(&first.args),
                    rest.len()
                )
            }
        };
        Err(format!(
            "gave {found} in output {} for {args}, but the scalar function expects {expected}",
            self.output
        ))
    }

    fn term(&self, point: &Point) -> Number {
        point.evaluated.outputs[self.output]
    }

    fn total(&self, of: fn(f64) -> f64) -> f64 {
        let terms = self
            .points
            .iter()
            .map(|point| of(self.term(point).to_f64()));
        terms.fold(0.0, |total, term| total + term)
    }

    fn expected(&self) -> Number {
        match self.points {
            [only] => round_to(self.dtype, self.term(only)),
            _ => round_to(self.dtype, to_number(self.total(|term| term))),
        }
    }

    /// Whether adding the terms in another order, in f64, could give `found`.
    fn is_reordered(&self, found: Number) -> bool {
        let count = self.points.len();
        let rounding = ulp(self.dtype, self.total(|term| term))
            + self.total(f64::abs) * count as f64 * f64::EPSILON;
        count > 1 && (found.to_f64() - self.expected().to_f64()).abs() <= rounding
    }

    /// Whether `found` will do from a device that keeps only a tolerance.
    fn is_tolerated(&self, found: Number) -> bool {
        let admits = |allowance: &dyn Fn(&Point) -> Allowance| {
            let each = self.points.iter().map(|point| allowance(point));
            each.reduce(Allowance::plus)
                .is_some_and(|total| total.admits(found, self.dtype))
        };
        // The second is slow to work out.
        admits(&|point| Allowance::stated(self.term(point)))
            || admits(&|point| Allowance::conditioned(self.evaluator, &point.args, self.output))
    }
}
