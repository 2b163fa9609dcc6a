//! Checks an op's values against its `#[example]`s and its `#[reference]`, and its `#[short_body]` against its usual one.

use super::evaluator::Point;
use super::sample::Sampler;
use super::{Domain, Evaluator, report_skip};
use crate::element::{Scalar, round_to, to_number};
use opsmith_lang::{DType, Number};

/// What an example allows, where its digits allow less.
const EXAMPLE_ULP: f64 = 4.0;
const REFERENCE_POINTS: usize = 2000;
/// How far a short body may be from the usual one: so many of the half's ULP, or else this much, as beside a root.
const SHORT_ULP: f64 = 0.125;
const SHORT_DISTANCE: f64 = 1e-5;

/// The spacing of `dtype`'s values around `value`.
pub(super) fn ulp(dtype: DType, value: f64) -> f64 {
    let (epsilon, least_normal) = match dtype {
        DType::F16 => (
            half::f16::EPSILON.to_f64(),
            half::f16::MIN_POSITIVE.to_f64(),
        ),
        DType::BF16 => (half::bf16::EPSILON.to_f64(), f32::MIN_POSITIVE.into()),
        DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    let power_of_two = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    power_of_two.max(least_normal) * epsilon
}

/// Whether the bits are the same, counting all NaNs as one.
pub(super) fn identical(a: Number, b: Number) -> bool {
    a == b || a.to_f64().is_nan() && b.to_f64().is_nan()
}

/// Whether a result is what an example gives. `slack` is half a unit in its last digit.
fn is_as_written(found: Number, expected: Number, slack: f64) -> bool {
    let tolerance = slack.max(EXAMPLE_ULP * ulp(expected.dtype, expected.to_f64()));
    let is_close = expected.dtype.is_float()
        && expected.to_f64().is_finite()
        && (found.to_f64() - expected.to_f64()).abs() <= tolerance;
    is_close || identical(found, expected)
}

fn args_of(example: &str) -> &str {
    example
        .split_once("=>")
        .map_or(example, |parts| parts.0.trim())
}

#[track_caller]
pub fn check_example<T: Scalar>(name: &str, example: &str, found: T, expected: T, slack: f64) {
    let (found, expected) = (found.into_number(), expected.into_number());
    assert!(
        is_as_written(found, expected, slack),
        "`{name}({})` gave {found}, but its example expects {expected}",
        args_of(example)
    );
}

/// The `args` leave out the row, and each result comes with its slack. A lone number is for the whole row.
#[track_caller]
pub fn check_row_example(
    evaluator: Evaluator,
    example: &str,
    length: usize,
    args: &[&[Number]],
    results: &[&[(Number, f64)]],
) {
    let row = evaluator.signature().row.expect("it is a row op");
    let mut point: Point = args.iter().map(|arg| arg.to_vec()).collect();
    point.insert(row, vec![to_number(length as u64)]);
    point.insert(row + 1, (0..length as u64).map(to_number).collect());
    let (name, args) = (evaluator.name(), args_of(example));
    for (output, expected) in evaluator.evaluate(&point).outputs.iter().zip(results) {
        for (position, (&found, &(expected, slack))) in
            output.iter().zip(expected.iter().cycle()).enumerate()
        {
            let place = (output.len() > 1).then(|| format!(" at position {position}"));
            assert!(
                is_as_written(found, expected, slack),
                "`{name}({args})` gave {found}{}, but its example expects {expected}",
                place.unwrap_or_default()
            );
        }
    }
}

#[track_caller]
pub fn check_reference(
    evaluator: Evaluator,
    reference: &dyn Fn(&[Number]) -> Vec<Number>,
    bound: f64,
    domains: &[Domain],
) {
    let mut sampler = Sampler::new(&evaluator, evaluator.description.types, domains);
    let (name, mut compared) = (evaluator.name(), 0);
    for _ in 0..REFERENCE_POINTS {
        let point = sampler.whole_point(1);
        let outputs = evaluator.evaluate(&point).outputs.concat();
        for (found, expected) in outputs.into_iter().zip(reference(&point.concat())) {
            let (dtype, exact) = (found.dtype, expected.to_f64());
            // At a pole, or outside its own domain, a formula proves nothing.
            if !exact.is_finite() {
                continue;
            }
            compared += 1;
            if identical(found, round_to(dtype, expected)) {
                continue;
            }
            let error = if dtype.is_float() {
                (found.to_f64() - exact).abs() / ulp(dtype, exact)
            } else {
                f64::INFINITY
            };
            // An f64 reference is exact beside an f32, but has an ULP of its own beside an f64.
            let allowed = bound + f64::from(dtype == DType::F64);
            let args = evaluator.describe(&point);
            assert!(
                error <= allowed,
                "`{name}({args})` gave {found} in {dtype}, but its reference expects {expected}: {error:.2} ULP apart, and the bound is {bound}"
            );
        }
    }
    assert!(
        compared > 0,
        "the reference of `{name}` was never finite: add a `#[domain]` where it is"
    );
}

/// The `evaluator` is of one form, with a half for every float.
#[track_caller]
pub fn check_short_body(evaluator: Evaluator, domains: &[Domain]) {
    let (description, mut usual) = (evaluator.description, evaluator);
    usual.description.halves.is_short = false;
    let (name, half) = (evaluator.name(), description.stored[0]);
    let suffix = description.form.suffix();
    if !description.halves.is_short {
        return report_skip(format_args!(
            "the short body of `{name}{suffix}`, which gives a float that isn't a half, or none"
        ));
    }
    let mut sampler = Sampler::new(&evaluator, description.stored, domains);
    for _ in 0..REFERENCE_POINTS {
        let point = sampler.whole_point(1);
        let [found, expected] =
            [evaluator, usual].map(|body| body.evaluate(&point).outputs.concat());
        for (found, expected) in found.into_iter().zip(expected) {
            let allowed = SHORT_DISTANCE.max(SHORT_ULP * ulp(half, expected.to_f64()));
            let is_close = expected.to_f64().is_finite()
                && (found.to_f64() - expected.to_f64()).abs() <= allowed;
            assert!(
                is_close || identical(found, expected),
                "`{name}{suffix}({})` gave {found} by its short body in {half}, but {expected} by its usual one",
                evaluator.describe(&point)
            );
        }
    }
}
