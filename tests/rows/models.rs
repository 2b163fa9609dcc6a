//! Row ops that models need and that aren't standard, each against plain f64 arithmetic.

use crate::common::{assert_close, tensor, vector};
use opsmith::prelude::*;

/// Over `[batch, groups, channels in a group, pixels]`, with a weight and a bias for each channel.
#[op]
fn group_norm(x: f32, weight: f32, bias: f32, row: Row) -> f32 {
    let deviation = x - row.mean(x);
    deviation * rsqrt(row.mean(deviation * deviation) + 1e-5) * weight + bias
}

#[op]
#[require(row.len() > 1)]
fn batch_norm(
    x: f32,
    weight: f32,
    bias: f32,
    running_mean: &mut PerRow<f32>,
    running_var: &mut PerRow<f32>,
    row: Row,
    #[param] momentum: f32,
) -> f32 {
    *running_mean += momentum * (mean(x, row) - *running_mean);
    *running_var += momentum * (var(x, row, 1.0) - *running_var);
    layer_norm(x, weight, bias, row, 1e-5)
}

/// Of the student's distribution from the teacher's, given their logits.
#[op]
fn kl_divergence(student: f32, teacher: f32, row: Row) -> PerRow<f32> {
    let log_p = log_softmax(teacher, row);
    row.sum(log_p.exp() * (log_p - log_softmax(student, row)))
}

#[op]
#[domain(target = 0..=1, smoothing = 0.0..=0.5, cap = 1.0..=50.0)]
fn smoothed_cross_entropy(
    x: f32,
    target: PerRow<u32>,
    row: Row,
    #[param] smoothing: f32,
    #[param] cap: f32,
) -> PerRow<f32> {
    let log_p = log_softmax(cap * (x / cap).tanh(), row);
    let weight = if row.position() == target as u64 {
        1.0 - smoothing
    } else {
        0.0
    };
    -row.sum((weight + smoothing / row.len() as f32) * log_p)
}

/// Gives the norm that the gradient had.
#[op]
fn clip_by_norm(gradient: &mut f32, row: Row, #[param] most: f32) -> PerRow<f32> {
    let norm = l2_norm(*gradient, row);
    *gradient *= (most / norm).min(1.0);
    norm
}

/// Four bits for each element, and a half for each block.
#[op]
#[no_grad]
fn quantise_block(x: f32, block: Row) -> (u8, PerRow<f16>) {
    let scale = (block.max(x.abs()) / 7.0) as f16;
    let level = if scale == 0.0 {
        0.0
    } else {
        (x / scale).round_ties_even()
    };
    ((level + 8.0) as u8, scale)
}

fn waves(count: usize, phase: f32) -> Vec<f32> {
    (0..count)
        .map(|i| 3.0 * (1.7 * i as f32 + phase).sin())
        .collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn average(row: &[f64]) -> f64 {
    row.iter().sum::<f64>() / row.len() as f64
}

fn variance(row: &[f64]) -> f64 {
    average(
        &row.iter()
            .map(|x| (x - average(row)).powi(2))
            .collect::<Vec<_>>(),
    )
}

fn standardised(row: &[f64]) -> Vec<f64> {
    row.iter()
        .map(|x| (x - average(row)) / (variance(row) + 1e-5).sqrt())
        .collect()
}

fn probabilities(logits: &[f64]) -> Vec<f64> {
    logits
        .iter()
        .map(|x| x.exp() / logits.iter().map(|x| x.exp()).sum::<f64>())
        .collect()
}

const CLOSE: f64 = 2e-5;

device_tests! {
    fn group_norm_sums_its_weight_over_batch_and_pixels(device) {
        let (x, dy, weights) = (waves(40, 0.0), waves(40, 1.0), [1.0, 2.0, 3.0, 4.0]);
        let normalised: Vec<_> = widen(&x).chunks(10).flat_map(standardised).collect();
        let channel = |place: usize| place / 5 % 4;
        let expected: Vec<_> = (0..40).map(|place| normalised[place] * f64::from(weights[channel(place)]) + 20.0).collect();
        let mut dweight = [0.0; 4];
        (0..40).for_each(|place| dweight[channel(place)] += normalised[place] * f64::from(dy[place]));

        let (x, dy) = (tensor(device, &x, &[2, 2, 2, 5])?, tensor(device, &dy, &[2, 2, 2, 5])?);
        let weight = tensor(device, &weights, &[2, 2, 1])?;
        assert_close(&x.group_norm(&weight, 20.0, [2, 3])?.to_vec()?, &expected, CLOSE);
        assert_close(&x.group_norm_backward(&weight, 20.0, [2, 3], &dy)?.1.to_vec()?, &dweight, CLOSE);
    }

    fn batch_norm_updates_its_running_statistics(device) {
        let x = waves(24, 0.5);
        let channel = |channel: usize| widen(&x.chunks(4).skip(channel).step_by(2).collect::<Vec<_>>().concat());
        let (mut means, mut variances) = (tensor(device, &[1.0; 2], &[1, 2, 1])?, tensor(device, &[2.0; 2], &[1, 2, 1])?);
        let y = tensor(device, &x, &[3, 2, 4])?.batch_norm(2.0, 10.0, &mut means, &mut variances, [0, 2], 0.25)?;
        let second: Vec<_> = standardised(&channel(1)).iter().map(|y| 2.0 * y + 10.0).collect();
        assert_close(&y.view().index_axis(1, 1)?.to_vec()?, &second, CLOSE);
        assert_close(&means.to_vec()?, &[0, 1].map(|each| 0.75 + 0.25 * average(&channel(each))), CLOSE);
        assert_close(&variances.to_vec()?, &[0, 1].map(|each| 1.5 + 0.25 * variance(&channel(each)) * 12.0 / 11.0), CLOSE);
    }

    fn kl_divergence_pulls_the_student_to_the_teacher(device) {
        let (student, teacher) = (waves(5, 0.0), waves(5, 2.0));
        let (q, p) = (probabilities(&widen(&student)), probabilities(&widen(&teacher)));
        let (student, teacher) = (vector(device, &student)?, vector(device, &teacher)?);
        let expected = p.iter().zip(&q).map(|(p, q)| p * (p / q).ln()).sum();
        assert_close(&student.kl_divergence(&teacher, 0)?.to_vec()?, &[expected], CLOSE);
        let slopes: Vec<_> = q.iter().zip(&p).map(|(q, p)| q - p).collect();
        assert_close(&student.kl_divergence_backward(&teacher, 0, 1.0)?.0.to_vec()?, &slopes, CLOSE);
    }

    fn cross_entropy_with_smoothing_and_a_cap(device) {
        let x = waves(4, 1.0);
        let squashed: Vec<_> = widen(&x).iter().map(|x| (x / 2.0).tanh()).collect();
        let p = probabilities(&squashed.iter().map(|t| 2.0 * t).collect::<Vec<_>>());
        let wanted = [0.0625, 0.0625, 0.8125, 0.0625];
        let loss = -(0..4).map(|i| wanted[i] * p[i].ln()).sum::<f64>();
        let slopes = [0, 1, 2, 3].map(|i| (p[i] - wanted[i]) * (1.0 - squashed[i] * squashed[i]));
        let x = vector(device, &x)?;
        assert_close(&x.smoothed_cross_entropy(2, 0, 0.25, 2.0)?.to_vec()?, &[loss], CLOSE);
        assert_close(&x.smoothed_cross_entropy_backward(2, 0, 0.25, 2.0, 1.0)?.to_vec()?, &slopes, CLOSE);
    }

    fn clipping_scales_only_a_long_gradient(device) {
        let mut gradient = tensor(device, &[1.0, 2.0, -2.0, 4.0], &[2, 2])?;
        assert_eq!(gradient.clip_by_norm(.., 2.5)?.to_vec()?, [5.0]);
        assert_eq!(gradient.clip_by_norm(.., 10.0)?.to_vec()?, [2.5]);
        assert_eq!(gradient.to_vec()?, [0.5, 1.0, -1.0, 2.0]);
    }

    fn each_block_has_its_own_scale(device) {
        let x = tensor(device, &[14.0, -5.0, 1.2, 0.0, 0.0, 0.0, 0.5, -3.5, 1.0], &[3, 3])?;
        let (levels, scales) = x.quantise_block(-1)?;
        assert_eq!(levels.to_vec()?, [15, 6, 9, 8, 8, 8, 9, 1, 10]);
        assert_eq!(scales.to_vec()?, [2.0, 0.0, 0.5].map(f16::from_f32));
    }
}
