//! The errors of the standard row ops in f32, against plain f64 arithmetic. docs/accuracy.md has the same bounds.
//!
//! With `--release -- --nocapture` it measures many more rows, and prints the largest errors.

use opsmith::Result;
use opsmith::prelude::*;

const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 300 };
const LENGTHS: [usize; 6] = [
    2,
    3,
    32,
    768,
    4099,
    if cfg!(debug_assertions) { 9001 } else { 50_257 },
];

/// The bounds on a value and on a gradient, in units in the last place of the scale that [`cases`] gives.
const BOUNDS: [f64; 2] = [4.0, 8.0];
const OPS: [&str; 10] = [
    "sum",
    "mean",
    "l2_norm",
    "var",
    "logsumexp",
    "softmax",
    "log_softmax",
    "cross_entropy",
    "rms_norm",
    "layer_norm",
];

/// What was found, what is true, and the scale that the difference is measured against.
type Compared = (Tensor<f32>, Vec<f64>, f64);

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| most.max(value.abs()))
}

/// The value and the gradient of each of the [`OPS`]. A scale is the largest of the terms that cancel, if any do.
fn cases(row: &[f32], adjoints: &[f32]) -> Result<[[Compared; 2]; 10]> {
    let n = row.len() as f64;
    let each = |value: &dyn Fn(usize) -> f64| (0..row.len()).map(value).collect::<Vec<_>>();
    let total = |value: &dyn Fn(usize) -> f64| (0..row.len()).map(value).sum::<f64>();
    let (x, dy) = (each(&|i| row[i].into()), each(&|i| adjoints[i].into()));
    let (ours, our_dy) = (
        Tensor::from_vec(row.to_vec(), [row.len()])?,
        Tensor::from_vec(adjoints.to_vec(), [row.len()])?,
    );
    let whole = |found, truth: Vec<f64>| {
        let scale = largest(&truth);
        (found, truth, scale)
    };

    let (sum, magnitude, length) = (
        total(&|i| x[i]),
        total(&|i| x[i].abs()),
        total(&|i| x[i] * x[i]).sqrt(),
    );
    let deviations = each(&|i| x[i] - sum / n);
    let variance = total(&|i| deviations[i].powi(2)) / n;
    let top = (0..row.len())
        .max_by(|&a, &b| x[a].total_cmp(&x[b]))
        .unwrap();
    let excess = total(&|i| if i == top { 0.0 } else { (x[i] - x[top]).exp() }).ln_1p();
    let log_p = each(&|i| x[i] - x[top] - excess);
    let p = each(&|i| log_p[i].exp());
    let (dy_sum, dy_dot_p) = (total(&|i| dy[i]), total(&|i| dy[i] * p[i]));
    let (rms, sigma) = (length / n.sqrt(), variance.sqrt());
    let (along_x, along_deviations) = (
        total(&|i| dy[i] * x[i] / rms) / n,
        total(&|i| dy[i] * deviations[i] / sigma) / n,
    );
    Ok([
        [
            (ours.sum(0)?, vec![sum], magnitude),
            whole(ours.sum_backward(0, 0.75)?, each(&|_| 0.75)),
        ],
        [
            (ours.mean(0)?, vec![sum / n], magnitude / n),
            whole(ours.mean_backward(0, 0.75)?, each(&|_| 0.75 / n)),
        ],
        [
            whole(ours.l2_norm(0)?, vec![length]),
            whole(
                ours.l2_norm_backward(0, 0.75)?,
                each(&|i| 0.75 * x[i] / length),
            ),
        ],
        [
            whole(ours.var(0, 1.0)?, vec![variance * n / (n - 1.0)]),
            whole(
                ours.var_backward(0, 1.0, 0.75)?,
                each(&|i| 1.5 * deviations[i] / (n - 1.0)),
            ),
        ],
        [
            (
                ours.logsumexp(0)?,
                vec![x[top] + excess],
                x[top].abs() + excess,
            ),
            whole(ours.logsumexp_backward(0, 0.75)?, each(&|i| 0.75 * p[i])),
        ],
        [
            whole(ours.softmax(0)?, p.clone()),
            (
                ours.softmax_backward(0, &our_dy)?,
                each(&|i| p[i] * (dy[i] - dy_dot_p)),
                p[top] * largest(&dy),
            ),
        ],
        [
            whole(ours.log_softmax(0)?, log_p.clone()),
            (
                ours.log_softmax_backward(0, &our_dy)?,
                each(&|i| dy[i] - p[i] * dy_sum),
                largest(&dy) + p[top] * total(&|i| dy[i].abs()),
            ),
        ],
        [
            (
                ours.cross_entropy(0_i64, 0)?,
                vec![-log_p[0]],
                (-log_p[0]).max(1.0),
            ),
            (
                ours.cross_entropy_backward(0_i64, 0, 0.75)?,
                each(&|i| 0.75 * if i == 0 { log_p[0].exp_m1() } else { p[i] }),
                0.75,
            ),
        ],
        [
            whole(ours.rms_norm(1.0, 0, 0.0)?, each(&|i| x[i] / rms)),
            (
                ours.rms_norm_backward(1.0, 0, 0.0, &our_dy)?.0,
                each(&|i| (dy[i] - x[i] / rms * along_x) / rms),
                largest(&dy) / rms,
            ),
        ],
        [
            whole(
                ours.layer_norm(1.0, 0.0, 0, 0.0)?,
                each(&|i| deviations[i] / sigma),
            ),
            (
                ours.layer_norm_backward(1.0, 0.0, 0, 0.0, &our_dy)?.0,
                each(&|i| (dy[i] - dy_sum / n - deviations[i] / sigma * along_deviations) / sigma),
                largest(&dy) / sigma,
            ),
        ],
    ])
}

#[test]
fn errors_are_within_their_bounds() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(20);
    let mut worst = [[0.0_f64; 2]; OPS.len()];
    for length in LENGTHS.repeat(ROUNDS) {
        let spread = 2_f32.powi(random.i32(-4..=4));
        let centre = random.choice([0.0, 1.0, -1000.0]).unwrap() * spread;
        let mut draw = |centre, spread| {
            (0..length)
                .map(|_| centre + spread * (random.f32() - random.f32()))
                .collect::<Vec<f32>>()
        };
        let (row, adjoints) = (draw(centre, spread), draw(0.25, 1.0));
        for (worst, (found, truth, scale)) in worst
            .as_flattened_mut()
            .iter_mut()
            .zip(cases(&row, &adjoints)?.into_iter().flatten())
        {
            let unit = scale.log2().floor().exp2() * f64::from(f32::EPSILON);
            for (found, truth) in found.to_vec()?.into_iter().zip(truth) {
                let error = (f64::from(found) - truth).abs() / unit;
                *worst = if error.is_nan() {
                    f64::INFINITY
                } else {
                    worst.max(error)
                };
            }
        }
    }
    for (name, [value, gradient]) in OPS.iter().zip(worst) {
        println!("{name}: {value:.1}, and {gradient:.1} in its gradient");
    }
    assert!(
        worst
            .iter()
            .all(|[value, gradient]| *value <= BOUNDS[0] && *gradient <= BOUNDS[1])
    );
    Ok(())
}
