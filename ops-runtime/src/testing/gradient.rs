//! Checks an op's gradient against finite differences of its value, at random points and at ties.

use super::differences::{Verdict, judge};
use super::sample::Sampler;
use super::values::ulp;
use super::{Domain, Evaluator};
use crate::element::{round_to, to_number};
use opsmith_lang::ir::{Expr, Primitive};
use opsmith_lang::{DType, Number};
use std::collections::HashSet;

const POINTS: usize = 100;
/// The different points that must be confirmed, and the most that are drawn to find them.
const ENOUGH: usize = 10;
const MOST_POINTS: usize = 1000;
/// The points at which an input equals another argument. Kinks that cancel there leave a smooth
/// value with a wrong derived slope.
const TIES: usize = 32;

#[track_caller]
pub fn check_gradient(value: Evaluator, backward: Evaluator, domains: &[Domain]) {
    let (signature, name) = (value.signature(), value.name());
    let mut sampler = Sampler::new(&value, value.description.types, domains);
    let precision = precision(&value);
    for (position, arg) in signature.float_inputs().into_iter().enumerate() {
        let arg_name = signature.args[arg].name;
        if value.has_surrogate(arg) {
            super::report_skip(format_args!(
                "finite differences of `{name}` by `{arg_name}`, whose gradient is a surrogate"
            ));
            continue;
        }
        let mut partial = Partial {
            value: &value,
            backward: &backward,
            precision,
            arg,
            position,
            tried: 0,
            confirmed: HashSet::new(),
        };
        while partial.tried < POINTS
            || partial.confirmed.len() < ENOUGH && partial.tried < MOST_POINTS
        {
            let point = sampler.point(false);
            partial.check(&point, &sampler);
        }
        for _ in 0..TIES {
            if let Some(point) = tie(&mut sampler, arg) {
                partial.check(&point, &sampler);
            }
        }
        let (confirmed, tried) = (partial.confirmed.len(), partial.tried);
        let summary = format!(
            "finite differences confirmed the gradient of `{name}` by `{arg_name}` at {confirmed} of {tried} points"
        );
        assert!(
            confirmed >= ENOUGH,
            "{summary}, and {ENOUGH} are needed: add a `#[domain]` where the op is finite and smooth"
        );
        println!("{summary}");
    }
}

/// A point at which the input `arg` equals another float argument, if its domain allows.
fn tie(sampler: &mut Sampler, arg: usize) -> Option<Vec<Number>> {
    let mut point = sampler.point(false);
    let others = (0..point.len()).filter(|&other| other != arg && point[other].dtype.is_float());
    let other = sampler.random.choice(others.collect::<Vec<_>>())?;
    // It is the input that moves, since a parameter has requirements to meet.
    point[arg] = round_to(point[arg].dtype, point[other]);
    // More kinks meet at a round number than the tie's own: `clip(x, -c, c)` is flat for `c = 0`.
    let is_round = (2.0 * point[arg].to_f64()).fract() == 0.0;
    (!is_round && sampler.is_in_domain(arg, point[arg])).then_some(point)
}

/// The check of the gradient by one input.
struct Partial<'e> {
    value: &'e Evaluator,
    backward: &'e Evaluator,
    precision: f64,
    /// The input's place among the arguments, and among the gradients.
    arg: usize,
    position: usize,
    tried: usize,
    /// The bits of each point, since the sampler repeats round numbers.
    confirmed: HashSet<Vec<u64>>,
}

impl Partial<'_> {
    /// Tries one output, each in turn, and panics if its gradient is refuted.
    #[track_caller]
    fn check(&mut self, point: &[Number], sampler: &Sampler) {
        let Self { value, arg, .. } = *self;
        let outputs = value.signature().float_returns();
        let output = outputs[self.tried % outputs.len()];
        self.tried += 1;

        let dy =
            |&out: &usize| Number::from_int(value.description.outputs[out], (out == output).into());
        let args: Vec<_> = point
            .iter()
            .copied()
            .chain(outputs.iter().map(dy))
            .collect();
        let gradient = self.backward.evaluate(&args).outputs[self.position];
        let at = |x: f64| {
            let mut moved = point.to_vec();
            moved[arg] = round_to(point[arg].dtype, to_number(x));
            if sampler.is_in_domain(arg, moved[arg]) {
                value.evaluate(&moved).outputs[output].to_f64()
            } else {
                f64::NAN
            }
        };
        let overflows = |slope: f64| {
            round_to(gradient.dtype, to_number(2.0 * slope))
                .to_f64()
                .is_infinite()
        };
        let gradient = gradient.to_f64();
        match judge(&at, point[arg].to_f64(), gradient, self.precision) {
            Verdict::Confirmed => {
                self.confirmed
                    .insert(point.iter().map(|number| number.bits).collect());
            }
            Verdict::Undecided => {}
            Verdict::Refuted(slope) if !gradient.is_finite() && overflows(slope) => {}
            Verdict::Refuted(slope) => {
                let which = if outputs.len() > 1 {
                    format!("output {output} of ")
                } else {
                    String::new()
                };
                panic!(
                    "the gradient of {which}`{}({})` by `{}` is {gradient:?}, but finite differences expect {slope:?}",
                    value.name(),
                    value.describe(point),
                    value.signature().args[arg].name
                );
            }
        }
    }
}

/// The relative precision of the coarsest float that the op computes or rounds in.
fn precision(value: &Evaluator) -> f64 {
    let description = value.description;
    let mut dtypes = [description.inputs, description.outputs].concat();
    value.inspect(|stmt, instance| match stmt.expr {
        Expr::Primitive(Primitive::RoundF16, _) => dtypes.push(DType::F16),
        Expr::Primitive(Primitive::RoundBF16, _) => dtypes.push(DType::BF16),
        Expr::Primitive(..) => dtypes.push(instance.dtype(stmt.outs[0])),
        _ => {}
    });
    dtypes
        .into_iter()
        .filter(|dtype| dtype.is_float())
        .map(|dtype| ulp(dtype, 1.0))
        .fold(0.0, f64::max)
}
