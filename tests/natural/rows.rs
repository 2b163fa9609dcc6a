//! The same constructs in row ops.

use opsmith::Result;
use opsmith::prelude::*;

mod sizes {
    pub const LAST: i32 = 3;
}

#[op(helper)]
fn powers(x: f32) -> [f32; 2] {
    [x, x * x]
}

#[op(helper)]
fn shifted_sum(x: f32, row: Row, (scale, shift): (f32, Option<f32>)) -> PerRow<f32> {
    row.sum(x * scale + shift.unwrap_or(0.0))
}

/// An array from a helper is kept across reductions, which are in loops over it, in a closure and in an arm.
#[op]
#[domain(x = 0.5..=2.0, steps = 0..=3)]
fn moments(x: f32, row: Row, steps: u8, #[param] shift: Option<f32>) -> f32 {
    let both = powers(x);
    let mean = |v: f32| row.mean(v);
    let mut y = both[1] / mean(both[0]);
    for weight in [1.0, 0.5] {
        y += weight * mean(y);
    }
    for stride in (1..sizes::LAST + 1).step_by(2) {
        y -= row.max(y * stride as f32) * 0.125;
    }
    for _ in 0..steps {
        y *= both.iter().sum::<f32>();
    }
    match shift {
        Some(_) => y + shifted_sum(x, row, (2.0, shift)),
        None => y,
    }
}

#[test]
fn a_row_op_has_them_all() -> Result<()> {
    let x = Tensor::from_vec(vec![1.0_f32, 3.0], [2])?;
    let steps = Tensor::from_vec(vec![2_u8, 0], [2])?;
    // From [0.5, 4.5], by way of [3, 7], [5.5, 9.5] and [4.3125, 8.3125], to [1.1953125, 5.1953125].
    assert_eq!(
        x.moments(-1, &steps, None)?.to_vec()?,
        [4.781_25, 5.195_312_5]
    );
    assert_eq!(
        x.moments(-1, &steps, Some(1.0))?.to_vec()?,
        [14.781_25, 15.195_312_5]
    );
    Ok(())
}
