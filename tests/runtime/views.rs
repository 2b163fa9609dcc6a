//! Making tensors and views, and what is refused.

use opsmith::Result;
use opsmith::prelude::*;
use std::mem::MaybeUninit;

fn counting(shape: &[usize]) -> Result<Tensor<i32>> {
    Tensor::from_vec((0..shape.iter().product::<usize>() as i32).collect(), shape)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}

#[test]
fn views_select_elements() -> Result<()> {
    let x = counting(&[2, 5])?;
    assert_eq!(x.slice_axis(1, 1..=4, 3)?.to_vec()?, [1, 4, 6, 9]);
    assert_eq!(x.slice_axis(1, ..4, -2)?.to_vec()?, [3, 1, 8, 6]);
    assert_eq!(x.slice_axis(1, 5.., isize::MIN)?.shape(), [2, 0]);
    assert_eq!(x.index_axis(1, 2)?.to_vec()?, [2, 7]);
    assert_eq!(
        x.split_at(1, 4)?.1.broadcast_to([2, 2])?.to_vec()?,
        [4, 4, 9, 9]
    );
    assert_eq!(counting(&[2, 3, 4])?.permute([2, 0, 1])?.shape(), [4, 2, 3]);
    assert_eq!(
        x.reshape([10])?
            .flip(0)?
            .reshape([5, 2])?
            .index_axis(0, 1)?
            .to_vec()?,
        [7, 6]
    );
    Ok(())
}

#[test]
fn mistakes_name_the_call_and_the_cause() -> Result<()> {
    let x = counting(&[2, 3])?;
    assert_refused(
        Tensor::from_vec(vec![1], [2]),
        "from_vec: shape [2] has 2 elements, but 1 were given",
    );
    assert_refused(
        x.slice_axis(2, .., 1),
        "slice_axis: shape [2, 3] has no axis 2",
    );
    assert_refused(
        x.slice_axis(1, 1..4, 1),
        "slice_axis: 1..4 is out of range for axis 1 of shape [2, 3]",
    );
    assert_refused(x.slice_axis(1, .., 0), "slice_axis: the step can't be 0");
    assert_refused(
        x.index_axis(0, 2),
        "index_axis: index 2 is out of range for axis 0 of shape [2, 3]",
    );
    assert_refused(
        x.permute([0, 0]),
        "permute: [0, 0] doesn't name each axis of shape [2, 3] once",
    );
    assert_refused(
        x.broadcast_to([3, 3]),
        "broadcast_to: shape [2, 3] doesn't broadcast to [3, 3]",
    );
    assert_refused(
        x.view().reshape([5]),
        "reshape: shapes [2, 3] and [5] have different numbers of elements",
    );
    assert_refused(
        x.t().reshape([6]),
        "reshape: shape [3, 2] with strides [1, 3] can't be viewed as [6]: copy it first, with `cast`",
    );
    assert_refused(
        x.add(x.t()),
        "add: shapes [2, 3] and [3, 2] don't broadcast",
    );
    assert_refused(
        View::from_strided(&[0; 4], [2], [1, 1], 0),
        "from_strided: shape [2] and strides [1, 1] have different numbers of axes",
    );
    Ok(())
}

#[test]
fn sizes_have_limits() -> Result<()> {
    assert_eq!(
        counting(&[2; 16])?.t().neg()?.index_axis(0, 1)?.to_vec()?[..2],
        [-1, -32_769]
    );
    assert_refused(
        Tensor::<u8>::zeros([1; 17]),
        "zeros: a shape has 17 axes, and the most is 16",
    );
    assert_refused(
        Tensor::<u8>::zeros([0, 1 << 32, 1 << 32]),
        "zeros: the size of shape [0, 4294967296, 4294967296] overflows",
    );
    assert_refused(
        Tensor::<f64>::zeros([1 << 59]),
        "zeros: can't allocate 576460752303423488 elements of f64 on the CPU",
    );
    let one = Tensor::scalar(1_u8);
    assert_refused(
        one.broadcast_to([1 << 60])?.neg(),
        "neg: can't allocate 1152921504606846976 elements of u8 on the CPU",
    );
    let huge = one.broadcast_to([1 << 40, 1])?;
    assert_refused(
        huge.add(huge.t()),
        "add: the size of shape [1099511627776, 1099511627776] overflows",
    );
    Ok(())
}

#[test]
fn a_vec_goes_in_and_out_without_a_copy() -> Result<()> {
    let elements = vec![1.0_f32; 6];
    let address = elements.as_ptr();
    let elements = Tensor::from_vec(elements, [6])?
        .reshape([2, 3])?
        .into_vec()?;
    assert_eq!(elements.as_ptr(), address);
    Ok(())
}

#[test]
fn a_raw_output_may_be_uninitialised() -> Result<()> {
    let mut memory = [MaybeUninit::<i32>::uninit(); 3];
    let last = memory.as_mut_ptr().cast::<i32>().wrapping_add(2);
    // SAFETY: the view is the three elements of `memory`, which the op then writes.
    counting(&[3])?.neg_into(unsafe { ViewMut::from_raw_parts(&Cpu, last, [3], [-1]) }?)?;
    // SAFETY: as above.
    let written = memory.map(|element| unsafe { element.assume_init() });
    assert_eq!(written, [-2, -1, 0]);
    // SAFETY: a null pointer is refused.
    let null = unsafe { View::<i32>::from_raw_parts(&Cpu, std::ptr::null(), [1], [1]) };
    assert_refused(
        null,
        "from_raw_parts: the pointer 0x0 is null, or not aligned for i32",
    );
    Ok(())
}

#[test]
fn tensors_print_as_nested_lists() -> Result<()> {
    assert_eq!(counting(&[2, 2])?.t().to_string(), "[[0, 2],\n [1, 3]]");
    assert_eq!(
        counting(&[1000])?.to_string(),
        "[0, 1, 2, ..., 997, 998, 999]"
    );
    let vast = Tensor::scalar(1).broadcast_to([4; 16])?.to_string();
    assert!(vast.matches("[1, 1, 1, 1]").count() == 500 && vast.ends_with("...]"));
    assert_eq!(format!("{:.2}", Tensor::scalar(0.5)), "0.50");
    assert_eq!(
        format!("{:?}", counting(&[0, 3])?),
        "[] (i32 [0, 3] on Cpu)"
    );
    Ok(())
}
