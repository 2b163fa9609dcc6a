//! The axes and the shapes that a call takes, and what it refuses.

use opsmith::Result;
use opsmith::prelude::*;

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, message: &str) {
    assert_eq!(outcome.map(drop).unwrap_err().to_string(), message);
}

#[test]
fn bad_axes_are_named_and_nothing_is_written() -> Result<()> {
    let mut x = Tensor::from_vec(vec![1.0_f32; 6], [2, 3])?;
    assert_refused(
        x.softmax_assign(2),
        "softmax_assign: shape [2, 3] has no axis 2",
    );
    assert_refused(
        x.softmax_assign([0, -3]),
        "softmax_assign: shape [2, 3] has no axis -3",
    );
    assert_refused(
        x.softmax_assign([1, -1]),
        "softmax_assign: the row has axis 1 of shape [2, 3] twice",
    );
    assert_refused(
        x.sum(isize::MIN),
        &format!("sum: shape [2, 3] has no axis {}", isize::MIN),
    );
    assert_eq!(x.to_vec()?, [1.0; 6]);
    Ok(())
}

#[test]
fn axes_are_those_of_the_broadcast_shape() -> Result<()> {
    let (x, weight) = (
        Tensor::from_vec(vec![3.0_f32, 4.0], [2])?,
        Tensor::from_vec(vec![1.0, 2.0], [2, 1])?,
    );
    assert_eq!(x.rms_norm(&weight, 0, 0.0)?.to_vec()?, [1.0, 1.0, 2.0, 2.0]);
    let none: &[usize] = &[];
    assert_eq!(x.sum(none)?.to_vec()?, [3.0, 4.0]);
    assert_eq!(Tensor::scalar(5.0_f32).sum(..)?.to_vec()?, [5.0]);
    Ok(())
}

#[test]
fn a_bad_shape_is_told_what_it_should_be() -> Result<()> {
    let x = Tensor::from_vec(vec![1.0_f32; 6], [2, 3])?;
    let should_be =
        "has one value for each row, so its shape should be [2, 1] or broadcast to that, but it is";
    for shape in [&[2][..], &[3], &[3, 1]] {
        let target = Tensor::<i64>::zeros(shape)?;
        assert_refused(
            x.cross_entropy(&target, -1),
            &format!("cross_entropy: `target` {should_be} {shape:?}"),
        );
    }
    assert_refused(
        x.sum_backward(-1, &x),
        &format!("sum_backward: `dy` {should_be} [2, 3]"),
    );
    let mut flat = Tensor::from_vec(vec![9.0; 2], [2])?;
    assert_refused(
        x.sum_into(-1, &mut flat),
        "sum_into: an output has shape [2], but its result has shape [2, 1]",
    );
    assert_eq!(flat.to_vec()?, [9.0; 2]);
    Ok(())
}

#[test]
fn an_empty_row_has_no_largest_element() -> Result<()> {
    let x = Tensor::<f32>::zeros([2, 0])?;
    assert_refused(
        x.argmax(1),
        "argmax: requires `row.len() > 0`, but was given row.len() = 0",
    );
    assert_eq!(x.argmax(0)?.shape(), [1, 0]);
    Ok(())
}

#[test]
fn gradients_over_no_rows_are_zero() -> Result<()> {
    let (x, weight) = (
        Tensor::<f32>::zeros([0, 3])?,
        Tensor::from_vec(vec![2.0; 3], [3])?,
    );
    let (dx, dweight) = x.rms_norm_backward(&weight, -1, 1e-6, 1.0)?;
    assert_eq!((dx.shape(), dweight.to_vec()?), (&[0, 3][..], vec![0.0; 3]));
    Ok(())
}

#[test]
#[cfg(target_pointer_width = "64")]
fn empty_rows_take_no_time_however_many_they_are() -> Result<()> {
    let x = Tensor::<f32>::zeros([1 << 50, 0])?;
    assert_eq!(x.softmax(1)?.shape(), [1 << 50, 0]);
    assert_eq!(x.softmax_backward(1, &x)?.shape(), [1 << 50, 0]);
    Ok(())
}
