//! The normalisations of a row.

use crate::numerics::moments::{inverse_root, moments, sum_of_squares};
use crate::prelude::*;

/// Two factors that take a row to a root mean square of 1. Their product may be out of range.
#[op(helper)]
fn rms_factors<T: Float>(x: T, row: Row, #[param] eps: T) -> (PerRow<T>, PerRow<T>) {
    let (unit, sum) = sum_of_squares(x, row, eps);
    (unit, inverse_root(sum / row.len() as T, unit, eps))
}

/// `x / sqrt(mean(x^2) + eps) * weight`, along each row.
#[op]
#[doc(alias = "RMSNorm")]
#[example([3.0, 4.0], 1.0, 0.0 => [0.8485281, 1.1313708])]
#[domain(eps = 1e-6..=0.1)]
#[backward(
    x = {
        let (unit, scale) = rms_factors(x, row, eps);
        let normalised = x * unit * scale;
        (dy * weight - normalised * row.mean(dy * weight * normalised)) * scale * unit
    },
    weight = {
        let (unit, scale) = rms_factors(x, row, eps);
        x * unit * scale * dy
    },
)]
pub fn rms_norm<T: Float>(x: T, weight: T, row: Row, #[param] eps: T) -> T {
    let (unit, scale) = rms_factors(x, row, eps);
    x * unit * scale * weight
}

/// A row with a mean of 0 and a variance of 1, and the two factors that its deviations were multiplied by.
#[op(helper)]
fn standardise<T: Float>(x: T, row: Row, #[param] eps: T) -> (T, PerRow<T>, PerRow<T>) {
    let (unit, mean, mean_low, variance) = moments(x, row, eps);
    let scale = inverse_root(variance, unit, eps);
    ((x * unit - mean - mean_low) * scale, unit, scale)
}

/// `(x - mean(x)) / sqrt(variance(x) + eps) * weight + bias`, along each row.
#[op]
#[doc(alias = "LayerNorm")]
#[example([1.0, 3.0], 2.0, 1.0, 0.0 => [-1.0, 3.0])]
#[domain(eps = 1e-6..=0.1)]
#[backward(
    x = {
        let (normalised, unit, scale) = standardise(x, row, eps);
        let weighted = dy * weight;
        (weighted - row.mean(weighted) - normalised * row.mean(weighted * normalised)) * scale * unit
    },
    weight = standardise(x, row, eps).0 * dy,
    bias = dy,
)]
pub fn layer_norm<T: Float>(x: T, weight: T, bias: T, row: Row, #[param] eps: T) -> T {
    let (unit, mean, mean_low, variance) = moments(x, row, eps);
    (x * unit - mean - mean_low) * inverse_root(variance, unit, eps) * weight + bias
}
