//! A thread keeps the plans of its calls that reduce. Here they repeat, and nearly repeat, against plain Rust.

use crate::common::tensor;
use opsmith::prelude::*;
use opsmith::{ErrorKind, Result};

#[op]
#[require(shift >= 0.0)]
#[domain(shift = 0.0..=9.0)]
fn spread<T: Float>(x: T, weight: T, row: Row, #[param] shift: T, #[param] extra: &[T]) -> T {
    x * weight + row.sum(x * weight) + shift + extra[1]
}

/// So few that most calls are like an earlier one in all but one choice.
struct Choices {
    shape: [usize; 2],
    is_transposed: bool,
    /// Whether the weight has each axis, unless it is a scalar.
    weight: Option<[bool; 2]>,
    /// Whether the row has each axis.
    row: [bool; 2],
}

impl Choices {
    fn draw(random: &mut fastrand::Rng) -> Self {
        Self {
            shape: [[3, 3], [3, 3], [3, 3], [2, 3]][random.usize(..4)],
            is_transposed: random.u8(..4) == 0,
            weight: [
                None,
                Some([false, true]),
                Some([true, false]),
                Some([true, true]),
            ][random.usize(..4)],
            row: [[false, true], [false, true], [true, false], [true, true]][random.usize(..4)],
        }
    }

    fn weight_shape(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            if self.weight.is_some_and(|has| has[axis]) {
                self.shape[axis]
            } else {
                1
            }
        })
    }

    /// Which of the weight's elements one of the call's has.
    fn weight_at(&self, element: usize) -> usize {
        let ([rows, columns], width) = (self.weight_shape(), self.shape[1]);
        element / width % rows * columns + element % width % columns
    }

    fn row_sum(&self, element: usize, term: impl Fn(usize) -> f32) -> f32 {
        let width = self.shape[1];
        let is_in_row = |&other: &usize| {
            (self.row[0] || other / width == element / width)
                && (self.row[1] || other % width == element % width)
        };
        (0..self.shape[0] * width).filter(is_in_row).map(term).sum()
    }
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(random: &mut fastrand::Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.u8(1..20).into()).collect()
}

fn check_one<D: Device>(device: &D, random: &mut fastrand::Rng) -> Result<()> {
    let choices = Choices::draw(random);
    let ([rows, columns], weight_shape) = (choices.shape, choices.weight_shape());
    let (count, offset) = (rows * columns, random.usize(..3));
    let (stored, dy) = (numbers(random, offset + count), numbers(random, count));
    let (weights, extra) = (
        numbers(random, weight_shape[0] * weight_shape[1]),
        numbers(random, 2 + offset),
    );
    let shift = f32::from(random.u8(..9));
    let x = |element: usize| match choices.is_transposed {
        true => stored[offset + element % columns * rows + element / columns],
        false => stored[offset + element],
    };
    let weight = |element| weights[choices.weight_at(element)];
    let product = |element| x(element) * weight(element);
    let value = |element| product(element) + choices.row_sum(element, product) + shift + extra[1];
    let adjoint = |element: usize| dy[element] + choices.row_sum(element, |other| dy[other]);

    let mut buffer = tensor(device, &stored, &[stored.len()])?;
    let run = buffer.view_mut().slice_axis(0, offset.., 1)?;
    let mut view = match choices.is_transposed {
        true => run.reshape([columns, rows])?.t(),
        false => run.reshape([rows, columns])?,
    };
    let axes: Vec<usize> = (0..2).filter(|&axis| choices.row[axis]).collect();
    let (table, given) = (
        tensor(device, &extra, &[extra.len()])?,
        tensor(device, &weights, &weight_shape)?,
    );
    let mut out = Tensor::zeros_on(device, [rows, columns])?;
    let found = match (choices.weight, random.u8(..6)) {
        (None, _) => view.spread(weights[0], &axes, shift, &table)?.to_vec()?,
        (_, 0) => view.spread(&given, &axes, shift, &table)?.to_vec()?,
        (_, 1) => view
            .spread(given.cast::<i32>()?, &axes, shift, &table)?
            .to_vec()?,
        (_, 2) => {
            view.spread_into(&given, &axes, shift, &table, &mut out)?;
            out.to_vec()?
        }
        (_, 3) => {
            view.spread_assign(&given, &axes, shift, &table)?;
            view.view().to_vec()?
        }
        (_, form) => {
            let dy = tensor(device, &dy, &[rows, columns])?;
            let mut d_weight = Tensor::zeros_on(device, weight_shape)?;
            let dx = (form == 4).then(|| out.view_mut());
            view.spread_backward_into(
                &given,
                &axes,
                shift,
                &table,
                &dy,
                dx,
                Some(d_weight.view_mut()),
            )?;
            let mut expected = vec![0.0; weights.len()];
            (0..count).for_each(|element| {
                expected[choices.weight_at(element)] += x(element) * adjoint(element)
            });
            assert_eq!(d_weight.to_vec()?, expected);
            let dx = |element| {
                if form == 4 {
                    weight(element) * adjoint(element)
                } else {
                    0.0
                }
            };
            assert_eq!(out.to_vec()?, Vec::from_iter((0..count).map(dx)));
            return Ok(());
        }
    };
    assert_eq!(found, Vec::from_iter((0..count).map(value)));
    Ok(())
}

#[test]
fn a_call_takes_nothing_but_its_plan_from_an_earlier_one() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..3 {
        on_every_device!(|device| {
            println!("in round {round}");
            (0..100).try_for_each(|_| check_one(device, &mut random))
        });
    }
    Ok(())
}

#[test]
fn a_call_that_nearly_repeats_is_checked_again() -> Result<()> {
    let (x, table) = (Tensor::full([2, 3], 1.0_f32)?, Tensor::full([4], 1.0_f32)?);
    let (mut out, mut other) = (x.clone(), Tensor::full([3, 2], 1.0_f32)?);
    x.spread_into(2.0, [1], 0.0, &table, &mut out)?;
    let refusals = [
        x.spread_into(3.0, [1], -1.0, &table, &mut out),
        x.spread_into(3.0, [2], 0.0, &table, &mut out),
        x.spread_into(3.0, [1, -1], 0.0, &table, &mut out),
        x.spread_into(3.0, [1], 0.0, table.slice_axis(0, .., 2)?, &mut out),
        x.spread_into(3.0, [1], 0.0, &table, &mut other),
    ];
    use ErrorKind::{Index, Layout, Requirement, Shape};
    assert_eq!(
        refusals.map(|refusal| refusal.unwrap_err().kind()),
        [Requirement, Index, Index, Layout, Shape]
    );
    assert_eq!(
        (out.to_vec()?, other.to_vec()?),
        (vec![9.0; 6], vec![1.0; 6])
    );
    Ok(())
}

#[test]
fn a_plan_serves_pools_of_any_size() -> Result<()> {
    let (x, table) = (
        Tensor::full([2, 1 << 18], 1.0_f32)?,
        Tensor::full([2], 0.0_f32)?,
    );
    let sums = || x.spread(1.0, -1, 0.0, &table)?.into_vec();
    // The thread is this test's own, since it can't leave a pool that it has joined.
    let calls = || {
        let before = sums();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(5);
        let _pool = builder.use_current_thread().build().unwrap();
        [before, sums()]
    };
    for found in std::thread::scope(|scope| scope.spawn(calls).join().unwrap()) {
        assert!(found? == vec![262_145.0; 1 << 19]);
    }
    Ok(())
}
