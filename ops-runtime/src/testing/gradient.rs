//! Checks an op's gradient against finite differences of its value.
//!
//! No one step suits every point, so each is tried at many. A point is confirmed if a precise
//! estimate agrees with the gradient. It is refuted only if none does, and several disagree by more
//! than rounding, curvature and any kink could explain. Otherwise it is skipped.

use super::sample::Sampler;
use super::values::ulp;
use super::{Domain, Evaluator};
use crate::element::{round_to, to_number};
use opsmith_lang::ir::form::{Port, PortKind};
use opsmith_lang::ir::{Expr, Primitive};
use opsmith_lang::{DType, Number};

const POINTS: usize = 100;
/// The error that a body may have built up, in units of its precision.
const ROUNDING: f64 = 8.0;
/// The estimates that must disagree with a gradient to refute it.
const WITNESSES: usize = 3;

enum Verdict {
    Confirmed,
    Refuted(f64),
    Undecided,
}

/// A slope, from five values at even spacing.
struct Estimate {
    slope: f64,
    /// What the values' own size and shape leave in doubt.
    doubt: f64,
    /// What the body could have lost by cancellation besides, taking its terms to be near 1.
    hidden: f64,
}

#[track_caller]
pub fn check_gradient(value: Evaluator, backward: Evaluator, domains: &[Domain]) {
    let (signature, name) = (value.signature(), value.name());
    let mut sampler = Sampler::new(&value, value.description.types, domains);
    let precision = precision(&value);
    let returned = |port: Port| match port.kind {
        PortKind::Adjoint(out) => Some(out),
        _ => None,
    };
    let outputs: Vec<_> = backward.ports().inputs().filter_map(returned).collect();
    for (position, port) in backward.ports().results().enumerate() {
        let PortKind::Gradient(arg) = port.kind else {
            unreachable!("a backward pass gives only gradients");
        };
        let (rule, arg_name, mut confirmed) =
            (value.description.op.rule(arg), signature.args[arg].name, 0);
        if value.has_surrogate(arg) {
            super::report_skip(format_args!(
                "finite differences of `{name}` by `{arg_name}`, whose gradient is a surrogate"
            ));
            continue;
        }
        for turn in 0..POINTS {
            let (point, output) = (sampler.point(false), outputs[turn % outputs.len()]);
            let dys = outputs.iter().map(|&out| {
                Number::from_int(value.description.outputs[out], (out == output).into())
            });
            let gradient = backward
                .evaluate(&point.iter().copied().chain(dys).collect::<Vec<_>>())
                .outputs[position]
                .to_f64();
            let at = |x: f64| {
                let mut moved = point.clone();
                moved[arg] = round_to(point[arg].dtype, to_number(x));
                if sampler.is_in_domain(arg, moved[arg]) {
                    value.evaluate(&moved).outputs[output].to_f64()
                } else {
                    f64::NAN
                }
            };
            match judge(&at, point[arg].to_f64(), gradient, precision) {
                Verdict::Confirmed => confirmed += 1,
                Verdict::Undecided => {}
                // A derived gradient may overflow where the value doesn't, which the docs allow.
                Verdict::Refuted(_) if !gradient.is_finite() && rule.is_none() => {}
                Verdict::Refuted(slope) => {
                    let which = if outputs.len() > 1 {
                        format!("output {output} of ")
                    } else {
                        String::new()
                    };
                    panic!(
                        "the gradient of {which}`{name}({})` by `{arg_name}` is {gradient:?}, but finite differences expect {slope:?}",
                        value.describe(&point)
                    );
                }
            }
        }
        assert!(
            confirmed > 0,
            "finite differences decided nothing about the gradient of `{name}` by `{arg_name}`: add a `#[domain]` where the op is finite and smooth"
        );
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

fn judge(at: &dyn Fn(f64) -> f64, x: f64, gradient: f64, precision: f64) -> Verdict {
    // How close an estimate must be to count: a part in 10^4 in f64, and looser in coarse types.
    let closeness = (2.0 * precision.powf(0.28)).min(0.5);
    let (centre, scale) = (at(x), ulp(DType::F64, x.abs().max(1.0)) / f64::EPSILON);
    let steps = std::iter::successors(Some(scale / 2.0), |step| Some(step / 4.0));
    // Below this, `x + step` is not exact, or the body's own rounding is all that shows.
    let estimates: Vec<_> = steps
        .take_while(|&step| step > scale * precision.powf(0.7))
        .filter_map(|step| estimate(at, x, centre, step, precision))
        .collect();

    let agrees = |estimate: &Estimate| {
        let size = estimate.slope.abs().max(gradient.abs());
        let is_flat = size == 0.0;
        is_flat
            || estimate.doubt <= closeness * size
                && (estimate.slope - gradient).abs()
                    <= estimate.doubt + closeness * closeness * size
    };
    if gradient.is_finite() && estimates.iter().any(agrees) {
        return Verdict::Confirmed;
    }
    // A coarse step can miss what a fine one sees, so it is the finest precise ones that testify.
    let is_precise = |estimate: &&Estimate| {
        let claimed = if gradient.is_finite() {
            gradient.abs()
        } else {
            0.0
        };
        estimate.doubt + estimate.hidden <= closeness * estimate.slope.abs().max(claimed)
    };
    let witnesses: Vec<_> = estimates
        .iter()
        .rev()
        .filter(is_precise)
        .take(WITNESSES)
        .collect();
    let disagrees = |estimate: &&Estimate| {
        !gradient.is_finite()
            || (estimate.slope - gradient).abs()
                > 4.0 * (estimate.doubt + estimate.hidden) + closeness * gradient.abs()
    };
    let consistent = |pair: &[&Estimate]| {
        (pair[0].slope - pair[1].slope).abs()
            <= pair
                .iter()
                .map(|estimate| estimate.doubt + estimate.hidden)
                .sum()
    };
    if witnesses.len() == WITNESSES
        && witnesses.iter().all(disagrees)
        && witnesses.windows(2).all(consistent)
    {
        return Verdict::Refuted(witnesses[WITNESSES - 1].slope);
    }
    Verdict::Undecided
}

fn estimate(
    at: &dyn Fn(f64) -> f64,
    x: f64,
    centre: f64,
    step: f64,
    precision: f64,
) -> Option<Estimate> {
    let [far_left, left, right, far_right] =
        [-1.0, -0.5, 0.5, 1.0].map(|offset| at(x + offset * step));
    let (coarse, fine) = ((far_right - far_left) / (2.0 * step), (right - left) / step);
    // The slopes on the two sides differ in proportion to the step, unless there is a kink or a jump.
    let (coarse_bend, fine_bend) = (
        (far_right - 2.0 * centre + far_left) / step,
        (right - 2.0 * centre + left) / (0.5 * step),
    );
    let size = [far_left, centre, far_right]
        .into_iter()
        .fold(0.0, |size: f64, value| size.max(value.abs()));
    let rounding = ROUNDING * precision * (size + (x * fine).abs()) / step;
    let doubt = (coarse - fine).abs() + (coarse_bend - 2.0 * fine_bend).abs() + rounding;
    doubt.is_finite().then_some(Estimate {
        slope: fine,
        doubt,
        hidden: ROUNDING * precision * x.abs().max(1.0) / step,
    })
}
