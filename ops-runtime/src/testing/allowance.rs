//! How far a shader's result may be from the scalar function's.

use super::Evaluator;
use super::evaluator::{Evaluated, Point};
use super::perturbed::{Perturbed, flush};
use crate::element::{round_to, to_number};
use opsmith_lang::{DType, Number};

/// The evaluations that measure an op's conditioning at a point. Half of them flush subnormals.
const TRIALS: u64 = 32;

/// What an op gives at a point under other roundings. `None` if an argument is subnormal, and so might be flushed.
pub(super) struct Trials(Option<Vec<Evaluated>>);

impl Trials {
    pub fn run(evaluator: &Evaluator, point: &Point) -> Self {
        let is_kept = point.iter().flatten().all(|&arg| flush(arg) == arg);
        let run = |trial| evaluator.interpret(point, Perturbed::new(trial), true);
        Self(is_kept.then(|| (0..TRIALS).filter_map(run).collect()))
    }
}

/// The values that would do for a result. The bounds are NaNs if no number would.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    low: f64,
    high: f64,
    allows_nan: bool,
}

impl Allowance {
    const ANYTHING: Self = Self {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
        allows_nan: true,
    };

    /// The stated tolerance. Integers and bools have none.
    pub fn stated(expected: Number) -> Self {
        Self::spanning(&[expected])
    }

    /// The stated tolerance, widened by what the op makes of other roundings at a point, for one element of an output.
    pub fn conditioned(trials: &Trials, expected: Number, output: usize, element: usize) -> Self {
        let Trials(Some(trials)) = trials else {
            return Self::ANYTHING;
        };
        let results = trials.iter().map(|trial| trial.outputs[output][element]);
        Self::spanning(&Vec::from_iter(results.chain([expected])))
    }

    /// The range of the results, three times as wide since they are only samples, and the tolerance.
    fn spanning(results: &[Number]) -> Self {
        let (relative, absolute) = match results[0].dtype {
            DType::F32 => (1e-5, 1e-6),
            DType::F64 => (1e-13, 1e-14),
            // An f64 can't tell large integers apart, so these must be identical.
            _ if results.iter().all(|&result| result == results[0]) => (f64::NAN, f64::NAN),
            _ => (0.0, 0.0),
        };
        let values = results.iter().map(|result| result.to_f64());
        let least = values.clone().fold(f64::NAN, f64::min);
        let most = values.clone().fold(f64::NAN, f64::max);
        let spread = if least == most { 0.0 } else { most - least };
        let margin = |bound: f64| match bound.is_finite() {
            true => spread + absolute + relative * bound.abs(),
            false => 0.0,
        };
        Self {
            low: least - margin(least),
            high: most + margin(most),
            allows_nan: values.clone().any(f64::is_nan),
        }
    }

    /// For the sum of two results.
    pub fn plus(self, other: Self) -> Self {
        let cancels = |a: Self, b: Self| a.low == f64::NEG_INFINITY && b.high == f64::INFINITY;
        let may_cancel = cancels(self, other) || cancels(other, self);
        Self {
            low: self.low + other.low,
            high: self.high + other.high,
            allows_nan: self.allows_nan || other.allows_nan || may_cancel,
        }
    }

    /// Whether a result that was stored as `dtype` would do.
    pub fn admits(self, found: Number, dtype: DType) -> bool {
        let stored = |bound: f64| match dtype.is_float() {
            true => round_to(dtype, to_number(bound)).to_f64(),
            false => bound,
        };
        let found = found.to_f64();
        match found.is_nan() {
            true => self.allows_nan,
            false => stored(self.low) <= found && found <= stored(self.high),
        }
    }
}
