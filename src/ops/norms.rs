//! The normalisations of a row.

use crate::numerics::moments::{inverse_root, moments, sum_of_squares};
use crate::prelude::*;

/// A row's `unit`, and the factor that then takes it to a root mean square of 1. Their product may be out of range.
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

/// A row's `unit`, the two words of the mean that it then has, and the factor that takes its variance to 1.
#[op(helper)]
fn standardiser<T: Float>(
    x: T,
    row: Row,
    #[param] eps: T,
) -> (PerRow<T>, PerRow<T>, PerRow<T>, PerRow<T>) {
    let (unit, mean, mean_low, variance) = moments(x, row, eps);
    (unit, mean, mean_low, inverse_root(variance, unit, eps))
}

/// `(x - mean(x)) / sqrt(variance(x) + eps) * weight + bias`, along each row.
#[op]
#[doc(alias = "LayerNorm")]
#[example([1.0, 3.0], 2.0, 1.0, 0.0 => [-1.0, 3.0])]
#[domain(eps = 1e-6..=0.1)]
#[backward(
    x = {
        let (unit, mean, mean_low, scale) = standardiser(x, row, eps);
        let (normalised, weighted) = ((x * unit - mean - mean_low) * scale, dy * weight);
        (weighted - row.mean(weighted) - normalised * row.mean(weighted * normalised)) * scale * unit
    },
    weight = {
        let (unit, mean, mean_low, scale) = standardiser(x, row, eps);
        (x * unit - mean - mean_low) * scale * dy
    },
    bias = dy,
)]
pub fn layer_norm<T: Float>(x: T, weight: T, bias: T, row: Row, #[param] eps: T) -> T {
    let (unit, mean, mean_low, scale) = standardiser(x, row, eps);
    (x * unit - mean - mean_low) * scale * weight + bias
}
