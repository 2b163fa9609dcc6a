//! Checks an op's gradient against finite differences of its value, at random points and at ties.

use super::detached::Detached;
use super::differences::{Verdict, judge};
use super::evaluator::{Evaluated, Point};
use super::sample::Sampler;
use super::values::ulp;
use super::{Domain, Evaluator};
use crate::element::{round_to, to_number};
use opsmith_lang::DType;
use opsmith_lang::ir::{Expr, Primitive};
use std::collections::HashSet;

const POINTS: usize = 100;
/// A row op is interpreted, so it gets fewer, on rows of these lengths in turn.
const ROW_POINTS: usize = 40;
const LENGTHS: [usize; 7] = [3, 2, 4, 2, 1, 3, 5];
/// A row op's `dy`, at one element. A `#[backward]` that left it out would pass with 1.
const ROW_DY: f64 = -0.5;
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
    let detaches = value.value().has(|expr| {
        use Primitive::{Detach, RoundF8E4M3, RoundF8E5M2};
        matches!(expr, Expr::Primitive(Detach | RoundF8E4M3 | RoundF8E5M2, _))
    });
    let (points, ties) = match signature.row {
        None => (POINTS, TIES),
        Some(_) => (ROW_POINTS, 0),
    };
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
            detaches,
            arg,
            position,
            tried: 0,
            confirmed: HashSet::new(),
        };
        while partial.tried < points
            || partial.confirmed.len() < ENOUGH && partial.tried < MOST_POINTS
        {
            let point = sampler.whole_point(LENGTHS[partial.tried % LENGTHS.len()]);
            partial.check(&point, &mut sampler);
        }
        for _ in 0..ties {
            if let Some(point) = tie(&mut sampler, arg) {
                partial.check(&point, &mut sampler);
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
fn tie(sampler: &mut Sampler, arg: usize) -> Option<Point> {
    let mut point = sampler.point(false);
    let args = sampler.evaluator.signature().args;
    let is_float = |other: usize| point[other].dtype.is_float() && args[other].of_table.is_none();
    let others = (0..point.len()).filter(|&other| other != arg && is_float(other));
    let other = sampler.random.choice(others.collect::<Vec<_>>())?;
    // It is the input that moves, since a parameter has requirements to meet.
    point[arg] = round_to(point[arg].dtype, point[other]);
    // More kinks meet at a round number than the tie's own: `clip(x, -c, c)` is flat for `c = 0`.
    let is_round = (2.0 * point[arg].to_f64()).fract() == 0.0;
    (!is_round && sampler.is_in_domain(arg, point[arg]))
        .then(|| point.into_iter().map(|arg| vec![arg]).collect())
}

/// The check of the gradient by one input.
struct Partial<'e> {
    value: &'e Evaluator,
    backward: &'e Evaluator,
    precision: f64,
    /// Whether the op or a callee has a `detach!`, or a cast to an 8-bit float.
    detaches: bool,
    /// The input's place among the arguments, and among the gradients.
    arg: usize,
    position: usize,
    tried: usize,
    /// The bits of each point, since the sampler repeats round numbers.
    confirmed: HashSet<Vec<u64>>,
}

/// One partial derivative: that of an element of an output, by an element of the input.
#[derive(Clone, Copy)]
struct Entry {
    output: usize,
    of: usize,
    by: usize,
}

impl Partial<'_> {
    /// Tries one output, each in turn, and panics if its gradient is refuted.
    #[track_caller]
    fn check(&mut self, point: &Point, sampler: &mut Sampler) {
        let Self { value, arg, .. } = *self;
        let signature = value.signature();
        let outputs = signature.float_returns();
        let output = outputs[self.tried % outputs.len()];
        self.tried += 1;
        let centre = value.evaluate(point);
        let Some(entry) = choose(
            sampler,
            output,
            centre.outputs[output].len(),
            point[arg].len(),
        ) else {
            return;
        };
        let gradient = self.gradient(point, &centre, entry);
        let overflows = |slope: f64| {
            let doubled = round_to(point[arg][0].dtype, to_number(2.0 * slope));
            doubled.to_f64().is_infinite()
        };
        // A row's other elements take part too, and a zero `dy` doesn't undo their infinities.
        let is_spoilt = || {
            signature.row.is_some()
                && centre
                    .outputs
                    .iter()
                    .flatten()
                    .any(|each| !each.to_f64().is_finite())
        };
        match self.judge(point, sampler, entry, gradient) {
            Verdict::Confirmed => {
                let bits = point.iter().flatten().map(|number| number.bits);
                self.confirmed.insert(bits.collect());
            }
            Verdict::Undecided => {}
            // Ties share a gradient by convention, and kinks that cancel there can hide that.
            Verdict::Refuted(_) if centre.has_ties => {}
            Verdict::Refuted(slope)
                if !gradient.is_finite() && (overflows(slope) || is_spoilt()) => {}
            Verdict::Refuted(slope) => {
                let named = |what: &str, which: usize, count: usize| match count {
                    1 => String::new(),
                    _ => format!("{what} {which} of "),
                };
                panic!(
                    "the gradient of {}{}`{}({})` by {}`{}` is {gradient:?}, but finite differences expect {slope:?}",
                    named("element", entry.of, centre.outputs[output].len()),
                    named("output", output, outputs.len()),
                    value.name(),
                    value.describe(point),
                    named("element", entry.by, point[arg].len()),
                    signature.args[arg].name
                );
            }
        }
    }

    /// From a backward pass whose `dy` is zero at every other element.
    fn gradient(&self, point: &Point, centre: &Evaluated, entry: Entry) -> f64 {
        let signature = self.value.signature();
        let weight = signature.row.map_or(1.0, |_| ROW_DY);
        let dy = |out: usize| {
            let dtype = self.value.description.outputs[out];
            let at = |at| {
                if (out, at) == (entry.output, entry.of) {
                    weight
                } else {
                    0.0
                }
            };
            let elements = (0..centre.outputs[out].len()).map(at);
            elements.map(|dy| round_to(dtype, to_number(dy))).collect()
        };
        let dys = signature.float_returns().into_iter().map(dy);
        let gradients = self
            .backward
            .evaluate(&point.iter().cloned().chain(dys).collect());
        gradients.outputs[self.position][entry.by].to_f64() / weight
    }

    fn judge(&self, point: &Point, sampler: &Sampler, entry: Entry, gradient: f64) -> Verdict {
        let Self { value, arg, .. } = *self;
        let start = point[arg][entry.by];
        let with = |evaluate: &dyn Fn(&Point) -> Option<Evaluated>| {
            let at = |x: f64| {
                let mut moved = point.clone();
                moved[arg][entry.by] = round_to(start.dtype, to_number(x));
                let is_allowed = sampler.is_in_domain(arg, moved[arg][entry.by]);
                let evaluated = is_allowed.then(|| evaluate(&moved)).flatten();
                evaluated.map_or(f64::NAN, |found| {
                    found.outputs[entry.output][entry.of].to_f64()
                })
            };
            judge(&at, start.to_f64(), gradient, self.precision)
        };
        let plain = || with(&|moved| Some(value.evaluate(moved)));
        if !self.detaches {
            return plain();
        }
        let detached = Detached::at(value, point);
        match with(&|moved| detached.evaluate(value, moved)) {
            // A rule that is written out may give the true slope of a body that detaches.
            refuted @ Verdict::Refuted(_) => match plain() {
                Verdict::Refuted(_) => refuted,
                other => other,
            },
            other => other,
        }
    }
}

/// An entry for an output and an input with so many elements. Half are an element's own, which most of a rule is about.
fn choose(sampler: &mut Sampler, output: usize, outputs: usize, inputs: usize) -> Option<Entry> {
    let random = &mut sampler.random;
    let mut any = |count: usize| {
        if count == 1 {
            Some(0)
        } else {
            random.choice(0..count)
        }
    };
    let (of, by) = (any(outputs)?, any(inputs)?);
    let of = if outputs == inputs && inputs > 1 && random.bool() {
        by
    } else {
        of
    };
    Some(Entry { output, of, by })
}

/// The relative precision of the coarsest float that the op computes or rounds in.
fn precision(value: &Evaluator) -> f64 {
    let description = value.description;
    let mut dtypes = [description.inputs, description.outputs].concat();
    value.value().inspect(|stmt, instance| match stmt.expr {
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
