//! Positions along one axis.

use crate::common::{tensor, vector};
use opsmith::ErrorKind;
use opsmith::prelude::*;

/// Each position is three of its digits.
#[op]
fn coordinates(
    x: u32,
    #[index(0)] first: usize,
    #[index(-2)] row: u64,
    #[index(-1)] column: u64,
) -> u32 {
    x + first as u32 * 1_000_000 + row as u32 * 1000 + column as u32
}

#[op]
fn ramp(x: f32, #[index(-1)] column: u64) -> f32 {
    x * column as f32
}

/// Passes one position for another.
#[op]
fn ramp_downwards(x: f32, #[index(-2)] row: u64) -> f32 {
    ramp(x, row)
}

#[op]
fn causal_sum(x: f32, row: Row, #[index(-2)] query: u64, #[index(-1)] key: u64) -> PerRow<f32> {
    row.sum(if key <= query { x } else { 0.0 })
}

device_tests! {
    fn they_are_of_the_broadcast_shape_whatever_the_layout(device) {
        // The last is large enough for threads, and for a GPU's wide accesses.
        for shape in [[1, 1, 1], [2, 3, 4], [3, 1, 70], [3, 70, 1], [2, 0, 3], [2, 130, 256]] {
            let expected = Tensor::from_fn(shape, |at| (at[0] * 1_000_000 + at[1] * 1000 + at[2]) as u32)?;
            let dense = Tensor::<u32, _>::zeros_on(device, shape)?;
            let transposed = Tensor::<u32, _>::zeros_on(device, [shape[0], shape[2], shape[1]])?;
            let one = vector(device, &[0_u32])?;
            for x in [dense.view(), dense.flip(2)?, transposed.transpose(1, 2)?, one.broadcast_to(shape)?] {
                assert_eq!(x.coordinates()?.to_vec()?, expected.as_slice(), "{shape:?}");
            }
        }
    }

    fn every_form_has_them(device) {
        let mut x = tensor(device, &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
        assert_eq!(x.ramp_downwards()?.to_vec()?, [0.0, 0.0, 0.0, 4.0, 5.0, 6.0]);
        assert_eq!(x.ramp_grad()?.to_vec()?, [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
        assert_eq!(x.ramp_backward(&x)?.to_vec()?, [0.0, 2.0, 6.0, 0.0, 5.0, 12.0]);
        let mut out = Tensor::zeros_on(device, [3, 2])?;
        x.ramp_into(out.view_mut().t())?;
        assert_eq!(out.to_vec()?, [0.0, 0.0, 2.0, 5.0, 6.0, 12.0]);
        x.ramp_assign()?;
        assert_eq!(x.to_vec()?, [0.0, 2.0, 6.0, 0.0, 5.0, 12.0]);
    }

    fn a_row_op_has_them_whichever_axis_is_its_row(device) {
        let x = tensor(device, &[1.0_f32, 2.0, 4.0, 8.0, 16.0, 32.0], &[2, 3])?;
        assert_eq!(x.causal_sum(-1)?.to_vec()?, [1.0, 24.0]);
        assert_eq!(x.causal_sum(0)?.to_vec()?, [9.0, 16.0, 0.0]);
        let dy = tensor(device, &[2.0_f32, 3.0], &[2, 1])?;
        assert_eq!(x.causal_sum_backward(-1, &dy)?.to_vec()?, [2.0, 0.0, 0.0, 3.0, 3.0, 0.0]);
    }

    fn a_missing_axis_is_named_and_nothing_is_written(device) {
        let mut x = vector(device, &[1.0_f32, 2.0])?;
        let error = x.ramp_downwards_assign().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Index);
        assert!(error.to_string().contains("`row` is a position along axis -2"), "{error}");
        assert_eq!(x.to_vec()?, [1.0, 2.0]);
        assert_eq!(x.causal_sum(-1).unwrap_err().kind(), ErrorKind::Index);
        assert_eq!(tensor(device, &[1.0_f32], &[])?.ramp().unwrap_err().kind(), ErrorKind::Index);
    }
}

#[test]
fn the_function_on_numbers_takes_them_as_arguments() {
    assert_eq!(coordinates(4, 1, 2, 3), 1_002_007);
}
