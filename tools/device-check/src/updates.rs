//! The forms that write over an input, which can't be called by name. Small integers make each exact on any device.

use crate::Result;
use opsmith::prelude::*;

const SHAPE: [usize; 2] = [67, 129];

#[op]
fn accumulate<T: Float>(total: &mut T, count: &mut i32, x: T) {
    *total += x;
    *count += 1;
}

#[op]
fn less_largest<T: Float>(x: T, row: Row) -> T {
    x - row.max(x)
}

pub fn check<D: Device>(device: &D) -> Result {
    let numbers = |of: fn(f32) -> f32| -> Vec<f32> {
        let positions = 0..SHAPE[0] * SHAPE[1];
        positions.map(|at| of((at % 7) as f32)).collect()
    };
    let fresh = || Tensor::from_vec(numbers(|x| x), SHAPE)?.to_device(device);
    let expect = |form: &str, found: &Tensor<f32, D>, of| -> Result {
        match found.to_vec()? == numbers(of) {
            true => Ok(()),
            false => Err(format!("`{form}` is wrong").into()),
        }
    };
    let x = fresh()?;
    let mut y = fresh()?;
    y.mul_assign(&x)?;
    expect("mul_assign", &y, |x| x * x)?;
    y.square_grad_assign()?;
    expect("square_grad_assign", &y, |x| 2.0 * x * x)?;
    x.mul_backward_into(3.0, &x, Some(y.view_mut()), None)?;
    expect("mul_backward_into", &y, |x| 3.0 * x)?;
    let mut counts = Tensor::<i32, D>::zeros_on(device, SHAPE)?;
    y.accumulate(&mut counts, &x)?;
    expect("accumulate", &y, |x| 4.0 * x)?;
    expect("accumulate", &counts.cast()?, |_| 1.0)?;
    y.less_largest_assign(-1)?;
    expect("less_largest_assign", &y, |x| 4.0 * x - 24.0)
}
