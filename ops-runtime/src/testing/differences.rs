//! Judges a gradient at one point by finite differences.
//!
//! No one step suits every point, so each is tried at many. A point is confirmed if a precise
//! estimate agrees with the gradient. It is refuted only if none does, and several disagree by more
//! than rounding, curvature and any kink could explain. Otherwise it is skipped.

use super::values::ulp;
use opsmith_lang::DType;

/// The error that a body may have built up, in units of its precision.
const ROUNDING: f64 = 8.0;
/// The estimates that must disagree with a gradient to refute it.
const WITNESSES: usize = 3;

pub(super) enum Verdict {
    Confirmed,
    /// With the slope that the differences found.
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
    /// Whether only rounding keeps the values off a parabola.
    is_smooth: bool,
}

/// `at` gives the value, which is computed to a relative `precision`.
pub(super) fn judge(at: &dyn Fn(f64) -> f64, x: f64, gradient: f64, precision: f64) -> Verdict {
    // How close an estimate must be to count: a part in 10^4 in f64, and looser in coarse types.
    let closeness = (2.0 * precision.powf(0.28)).min(0.5);
    let (centre, scale) = (at(x), ulp(DType::F64, x.abs().max(1.0)) / f64::EPSILON);
    let steps = std::iter::successors(Some(scale / 2.0), |step| Some(step / 4.0));
    // Below this, `x + step` is not exact, or the body's own rounding is all that shows.
    let steps: Vec<_> = steps
        .take_while(|&step| step > scale * precision.powf(0.7))
        .collect();
    let agrees = |estimate: &Estimate| {
        let size = estimate.slope.abs().max(gradient.abs());
        let is_flat = size == 0.0;
        is_flat
            || estimate.doubt <= closeness * size
                && (estimate.slope - gradient).abs()
                    <= estimate.doubt + closeness * closeness * size
    };
    // One that agrees is enough, and the coarsest seldom do.
    let mut estimates: Vec<_> = steps.iter().map(|_| None).collect();
    for turn in 0..steps.len() {
        let which = (turn + steps.len() / 4) % steps.len();
        estimates[which] = estimate(at, x, centre, steps[which], precision);
        if gradient.is_finite() && estimates[which].as_ref().is_some_and(agrees) {
            return Verdict::Confirmed;
        }
    }
    // A coarse step can miss what a fine one sees, so it is the finest precise ones that testify.
    let is_precise = |estimate: &&Estimate| {
        let claimed = if gradient.is_finite() {
            gradient.abs()
        } else {
            0.0
        };
        // No estimate of a zero is precise beside its size, and yet it shows that a NaN is wrong.
        gradient.is_nan() && estimate.is_smooth
            || estimate.doubt + estimate.hidden <= closeness * estimate.slope.abs().max(claimed)
    };
    let witnesses: Vec<_> = estimates
        .iter()
        .flatten()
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
    let roughness = (coarse - fine).abs() + (coarse_bend - 2.0 * fine_bend).abs();
    let doubt = roughness + rounding;
    doubt.is_finite().then_some(Estimate {
        slope: fine,
        doubt,
        hidden: ROUNDING * precision * x.abs().max(1.0) / step,
        is_smooth: roughness <= rounding,
    })
}
