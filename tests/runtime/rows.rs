//! The loops that only an optimised build gives a row op, against plain Rust on one row at a time.

use crate::common::{assert_same, noise, on_each_isa, pairwise};
use opsmith::Result;
use opsmith::prelude::*;

const RARE: f32 = -1e3;

/// Its first sum is of a cheap part that holds a value for each row and has a rare branch. Its second is of a costly one.
/// The loops make the branches long, so that the fast loops stop at them.
#[op]
#[no_grad]
fn weighed(x: f32, weight: f32, row: Row) -> (f32, PerRow<f32>) {
    let largest = row.max(x);
    let total = row.sum(if rare!(x < RARE) {
        (0..2).fold(weight, |weight, _| -weight)
    } else {
        (x - largest) * weight
    });
    let mut share = (x - largest).exp() * total;
    if rare!(x < RARE) {
        share = (0..2).fold(share, |share, _| -share);
    }
    (share - row.sum(share) * weight, total)
}

fn plain_weighed(x: &[f32], weights: &[f32]) -> (Vec<f32>, f32) {
    let largest = x.iter().copied().fold(f32::MIN, f32::max);
    let term = |(&x, &weight): (&f32, &f32)| {
        if x < RARE {
            weight
        } else {
            (x - largest) * weight
        }
    };
    let total = pairwise(&x.iter().zip(weights).map(term).collect::<Vec<_>>());
    let shares: Vec<_> = x.iter().map(|x| exp(x - largest) * total).collect();
    let sum = pairwise(&shares);
    (
        shares
            .iter()
            .zip(weights)
            .map(|(share, weight)| share - sum * weight)
            .collect(),
        total,
    )
}

/// Around each size of a vector, a summing loop's block, a piece and a group.
const SHAPES: [[usize; 2]; 14] = [
    [70, 1],
    [9, 3],
    [37, 8],
    [11, 16],
    [9, 24],
    [1100, 32],
    [5, 63],
    [5, 64],
    [3, 96],
    [3, 136],
    [19, 768],
    [2, 1001],
    [1, 16_385],
    [9, 8269],
];

#[test]
fn each_loop_gives_the_plain_bits_and_may_stop_at_a_rare_value() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(31);
    for [rows, length] in SHAPES {
        let (mut x, weights) = (
            noise(&mut random, &[rows, length]),
            noise(&mut random, &[length]),
        );
        // The first is in the body's own branch, and the second in that of `exp`.
        for rare in [None, Some(2.0 * RARE), Some(-95.0)] {
            let position = random.usize(..x.len());
            x[position] = rare.unwrap_or(x[position]);
            let (elements, totals): (Vec<_>, Vec<_>) = x
                .chunks(length)
                .map(|row| plain_weighed(row, &weights))
                .unzip();
            let (elements, weight) = (elements.concat(), View::from_slice(&weights, [1, length])?);
            let along = View::from_slice(&x, [rows, length])?;
            let across = Tensor::from_vec(along.t().to_vec()?, [length, rows])?;
            on_each_isa(|| {
                let found = along.weighed(&weight, 1)?;
                assert_same(&found.0.to_vec()?, &elements);
                assert_same(&found.1.to_vec()?, &totals);
                let found = across.weighed(weight.t(), 0)?;
                assert_same(&found.0.t().to_vec()?, &elements);
                assert_same(&found.1.to_vec()?, &totals);
                Ok(())
            })?;
        }
    }
    Ok(())
}

#[test]
fn a_sum_in_registers_leaves_an_updated_input_to_be_read_again() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(32);
    for [rows, length] in SHAPES {
        let [y, dy] = [(); 2].map(|()| noise(&mut random, &[rows, length]));
        let pullback = |(y, dy): (&[f32], &[f32])| {
            let sum = pairwise(&y.iter().zip(dy).map(|(y, dy)| dy * y).collect::<Vec<_>>());
            y.iter()
                .zip(dy)
                .map(|(y, dy)| y * (dy - sum))
                .collect::<Vec<_>>()
        };
        let expected: Vec<_> = y
            .chunks(length)
            .zip(dy.chunks(length))
            .flat_map(pullback)
            .collect();
        on_each_isa(|| {
            let mut found = Tensor::from_vec(y.clone(), [rows, length])?;
            found.softmax_pullback_assign(View::from_slice(&dy, [rows, length])?, 1)?;
            assert_same(&found.to_vec()?, &expected);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn halves_are_summed_across_memory_where_they_lie() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(33);
    for [rows, length] in [[8, 40], [13, 2049], [100, 7], [64, 33]] {
        let x: Vec<_> = noise(&mut random, &[rows, length])
            .into_iter()
            .map(bf16::from_f32)
            .collect();
        let column = |first| {
            x[first..]
                .iter()
                .step_by(length)
                .map(|x| x.to_f32())
                .collect::<Vec<_>>()
        };
        let expected: Vec<_> = (0..length)
            .map(|first| bf16::from_f32(pairwise(&column(first))))
            .collect();
        on_each_isa(|| {
            assert_same(
                &View::from_slice(&x, [rows, length])?.sum(0)?.to_vec()?,
                &expected,
            );
            Ok(())
        })?;
    }
    Ok(())
}
