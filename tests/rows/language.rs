//! Branches, loops and calls around reductions, and the gradients through them.

use crate::common::{assert_close, assert_same, tensor, vector};
use opsmith::prelude::*;

/// Only a row with a positive sum has its square root, so the other side would be a NaN.
#[op]
fn by_sign_of_sum(x: f32, row: Row) -> f32 {
    let total = row.sum(x);
    if total > 0.0 {
        return x * total.sqrt();
    }
    x - row.max(x)
}

const ROUNDS: usize = 2;

/// Takes away half of the mean, and then a quarter of what is left.
#[op]
fn centre_by_steps(mut x: f32, row: Row) -> f32 {
    for round in (1..=ROUNDS).rev() {
        x -= row.mean(x) * round as f32 / 4.0;
    }
    x
}

/// The `while` ends only in the rows that reach it.
#[op]
fn halvings(x: u32, row: Row) -> PerRow<u32> {
    if row.min(x) == 0 {
        return 0;
    }
    let (mut rest, mut count) = (x, 0);
    while rest % 2 == 0 {
        rest /= 2;
        count += 1;
    }
    row.sum(count)
}

/// At 2 the tangents under the root cancel, where a plain reverse sweep would take infinity from infinity.
#[op]
#[domain(x = -2.0..=0.5)]
fn shortfall(x: f32, row: Row) -> PerRow<f32> {
    row.sum((x.max(1.0) - x).sqrt())
}

/// One branch gives a value for each element and one for each row.
#[op]
fn floored(x: f32, floor: PerRow<f32>, row: Row) -> (f32, PerRow<f32>) {
    let least = row.min(x);
    let (y, bound) = if least < floor {
        (x - least + floor, floor)
    } else {
        (x, least)
    };
    (y, bound * bound)
}

/// Its input becomes a parameter of a callee that has rules for its other arguments.
#[op]
#[domain(eps = 0.5..=2.0)]
fn learnt_eps(x: f32, eps: PerRow<f32>, row: Row) -> f32 {
    rms_norm(x, 1.0, row, eps)
}

#[op]
fn exchange(a: &mut f32, b: &mut f32, row: Row) -> PerRow<f32> {
    let dot = row.sum(*a * *b);
    let old = *a;
    *a = *b;
    *b = old;
    dot
}

#[op]
fn straight_through(x: f32) -> f32 {
    x + detach!(x.round() - x)
}

device_tests! {
    fn each_row_takes_its_own_branch(device) {
        let x = tensor(device, &[1.0, 3.0, -1.0, -3.0], &[2, 2])?;
        assert_eq!(x.by_sign_of_sum(1)?.to_vec()?, [2.0, 6.0, 0.0, -2.0]);
        assert_eq!(x.by_sign_of_sum_backward(1, 1.0)?.to_vec()?, [3.0, 3.0, -1.0, 1.0]);
        let counts = tensor(device, &[8, 6, 0, 4, 5, 2], &[3, 2])?;
        assert_eq!(counts.halvings(1)?.to_vec()?, [4, 0, 1]);
        assert_eq!(counts.halvings(0)?.to_vec()?, [0, 4]);
    }

    fn a_loop_may_reduce_at_each_step(device) {
        let x = vector(device, &[6.0, 10.0])?;
        assert_eq!(x.centre_by_steps(0)?.to_vec()?, [1.0, 5.0]);
        assert_eq!(x.centre_by_steps_backward(0, &vector(device, &[16.0, 0.0])?)?.to_vec()?, [11.0, -5.0]);
    }

    fn ties_share_a_gradient(device) {
        let x = tensor(device, &[5.0_f32, 1.0, 5.0, 0.0, f32::NAN, 1.0], &[2, 3])?;
        assert_same(&x.amax_backward(1, 3.0)?.to_vec()?, &[1.5, 0.0, 1.5, 0.0, 3.0, 0.0]);
    }

    fn tangents_cancel_within_a_segment(device) {
        assert_eq!(vector(device, &[2.0, -3.0])?.shortfall_backward(0, 1.0)?.to_vec()?, [0.0, -0.25]);
    }

    fn a_value_for_each_row_has_a_gradient(device) {
        let x = tensor(device, &[1.0, 4.0, 5.0, 7.0, 0.0, 9.0], &[3, 2])?;
        let (y, bound) = x.floored(3.0, 1)?;
        assert_eq!((y.to_vec()?, bound.to_vec()?), (vec![3.0, 6.0, 5.0, 7.0, 3.0, 12.0], vec![9.0, 25.0, 9.0]));
        let (dx, dfloor) = x.floored_backward(3.0, 1, 1.0, 1.0)?;
        assert_eq!((dx.to_vec()?, dfloor.to_vec()?), (vec![-1.0, 1.0, 11.0, 1.0, -1.0, 1.0], vec![16.0]));

        let (_, deps) = vector(device, &[1.0, 1.0])?.learnt_eps_backward(3.0, 0, 1.0)?;
        assert_close(&deps.to_vec()?, &[-0.125], 1e-6);
    }

    fn updates_read_before_they_write(device) {
        let (mut a, mut b) = (vector(device, &[1.0, 2.0])?, vector(device, &[3.0, 4.0])?);
        assert_eq!(a.exchange(&mut b, 0)?.to_vec()?, [11.0]);
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![3.0, 4.0], vec![1.0, 2.0]));
    }

    fn an_elementwise_op_may_detach(device) {
        let x = vector(device, &[1.25, 2.75])?;
        assert_eq!((x.straight_through()?.to_vec()?, x.straight_through_grad()?.to_vec()?), (vec![1.0, 3.0], vec![1.0; 2]));
    }
}
