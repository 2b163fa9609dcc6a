//! Reading and writing a tensor's elements, and the kinds of error.

use crate::common::{assert_same, tensor};
use opsmith::prelude::*;
use opsmith::{ErrorKind, Result};
use std::panic::catch_unwind;

/// Each element's digits are its position.
fn numbered() -> Result<Tensor<i32>> {
    Tensor::from_fn([2, 3], |at| (10 * at[0] + at[1]) as i32)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (kind, message));
}

#[test]
fn from_fn_visits_each_position_once() -> Result<()> {
    assert_eq!(numbered()?.as_slice(), [0, 1, 2, 10, 11, 12]);
    assert_eq!(Tensor::from_fn([], |at| at.len() as u8 + 7)?.item()?, 7);
    let never = |_: &[usize]| -> u8 { panic!("there is no element") };
    assert!(Tensor::from_fn([3, 0], never)?.is_empty());
    let kind = |shape: &[usize]| Tensor::from_fn(shape, never).unwrap_err().kind();
    assert_eq!(kind(&[1 << 62]), ErrorKind::OutOfMemory);
    assert_eq!(kind(&[1 << 62, 4]), ErrorKind::Shape);
    Ok(())
}

#[test]
fn indexing_follows_the_layout() -> Result<()> {
    let mut x = numbered()?;
    assert_eq!((x[[1, 2]], x.t()[[2, 0]], x.flip(1)?[[1, 0]]), (12, 2, 12));
    assert_eq!(x.broadcast_to([4, 2, 3])?[&[3, 1, 1][..]], 11);
    assert_eq!(Tensor::scalar(5)[[]], 5);
    x[[0, 1]] = -1;
    x.view_mut().flip(0)?.t()[[2, 0]] *= 2;
    assert_eq!(x.as_slice(), [0, -1, 2, 10, 11, 24]);

    // The first would be inside the buffer.
    for position in [&[0, 3][..], &[2, 0], &[0], &[0, 0, 0], &[usize::MAX, 0]] {
        let panic = catch_unwind(|| x[position]).unwrap_err();
        let expected = format!("index: {position:?} isn't a position in shape [2, 3]");
        assert_eq!(panic.downcast_ref(), Some(&expected));
    }
    Ok(())
}

#[test]
fn views_are_iterated_in_row_major_order() -> Result<()> {
    let mut x = numbered()?;
    let collect = |view: View<i32>| Vec::from_iter(view.iter().copied());
    assert_eq!(collect(x.t().flip(0)?), [2, 12, 1, 11, 0, 10]);
    let repeated = x.slice_axis(1, 1..2, 1)?.broadcast_to([2, 2])?;
    assert_eq!(collect(repeated), [1, 1, 11, 11]);
    assert_eq!(collect(x.index_axis(0, 1)?.index_axis(0, 2)?), [12]);
    assert_eq!(collect(x.slice_axis(0, 2.., 1)?), [0; 0]);
    assert_eq!((x.iter().sum(), x.view_mut().t().iter().len()), (36, 6));
    Ok(())
}

#[test]
fn only_a_row_major_view_is_a_slice() -> Result<()> {
    let mut x = numbered()?;
    let row = x.index_axis(0, 1)?.unsqueeze(1)?;
    assert_eq!(row.as_slice(), Some(&[10, 11, 12][..]));
    for view in [
        x.t(),
        x.flip(1)?,
        x.slice_axis(1, ..2, 1)?,
        x.broadcast_to([2, 2, 3])?,
    ] {
        assert_eq!(view.as_slice(), None);
    }
    // SAFETY: there are no elements.
    let empty = unsafe { View::<f32>::from_raw_parts(&Cpu, std::ptr::null(), [0], [1]) }?;
    assert_eq!(empty.as_slice(), Some(&[][..]));

    assert_eq!(x.view_mut().t().as_mut_slice(), None);
    x.view_mut().index_axis(0, 1)?.as_mut_slice().unwrap()[2] = 7;
    x.as_mut_slice()[0] = 8;
    assert_eq!(x.as_slice(), [8, 1, 2, 10, 11, 7]);
    Ok(())
}

#[test]
fn equality_is_of_shapes_and_values() -> Result<()> {
    let mut x = numbered()?;
    let transposed = Tensor::from_vec(vec![0, 10, 1, 11, 2, 12], [3, 2])?;
    assert_eq!(x, transposed.t());
    assert_eq!(x.view_mut().t(), transposed);
    assert_ne!(x, x.flip(0)?);
    assert_ne!(x, x.clone().reshape([6])?);
    assert_ne!(Tensor::<u8>::zeros([0, 2])?, Tensor::zeros([2, 0])?);
    assert_eq!(Tensor::scalar(0.0), Tensor::scalar(-0.0));
    assert_ne!(Tensor::scalar(f16::NAN), Tensor::scalar(f16::NAN));
    Ok(())
}

#[test]
fn axes_are_swapped_and_inserted() -> Result<()> {
    let mut x = Tensor::<u8>::zeros([2, 3, 4])?;
    assert_eq!((x.len(), x.strides()), (24, &[12, 4, 1][..]));
    let view = x.transpose(0, 1)?.flip(2)?.unsqueeze(3)?.unsqueeze(0)?;
    assert_eq!(view.shape(), [1, 3, 2, 4, 1]);
    assert_eq!(view.strides(), [0, 4, 12, -1, 0]);
    let view = x.view_mut().unsqueeze(1)?.transpose(3, 0)?;
    assert_eq!(view.strides(), [1, 0, 4, 12]);

    let missing = |call: &str, axis| format!("{call}: shape [2, 3, 4] has no axis {axis}");
    assert_refused(
        x.transpose(1, 3),
        ErrorKind::Index,
        &missing("transpose", 3),
    );
    assert_refused(x.unsqueeze(4), ErrorKind::Index, &missing("unsqueeze", 4));
    assert_refused(
        Tensor::<u8>::zeros([1; 16])?.unsqueeze(0),
        ErrorKind::Shape,
        "unsqueeze: a shape has 17 axes, and the most is 16",
    );
    Ok(())
}

device_tests! {
    fn tensors_are_filled(device) {
        // One is long enough for threads and for a shader's vectors.
        for shape in [&[][..], &[0, 3], &[2, 3], &[70_001]] {
            let full = Tensor::full_on(device, shape, -0.0_f32)?;
            assert_eq!(full.shape(), shape);
            assert!(full.to_vec()?.iter().all(|x| x.to_bits() == 1 << 31));
        }
        assert_eq!(Tensor::full_on(device, [3], true)?.to_vec()?, [true; 3]);
        assert_eq!(Tensor::full_on(device, [1], u64::MAX - 1)?.item()?, u64::MAX - 1);

        let (zero, tenth) = (f16::ZERO, f16::from_f32(0.1));
        let mut x = Tensor::zeros_on(device, [2, 3])?;
        x.view_mut().slice_axis(1, .., -2)?.fill(tenth)?;
        assert_same(&x.to_vec()?, &[tenth, zero, tenth, tenth, zero, tenth]);
    }

    fn a_fill_of_long_rows_keeps_off_the_gaps(device) {
        let mut x = Tensor::<u8, _>::zeros_on(device, [40, 528])?;
        x.view_mut().slice_axis(1, 16.., 1)?.t().fill(7)?;
        let expected = (0..40 * 528).map(|at| if at % 528 < 16 { 0 } else { 7 });
        assert!(x.to_vec()?.into_iter().eq(expected));
    }

    fn copies_broadcast(device) {
        let mut x = Tensor::<i16, _>::zeros_on(device, [2, 3])?;
        x.copy_from(tensor(device, &[1, 2, 3], &[3])?)?;
        assert_eq!(x.to_vec()?, [1, 2, 3, 1, 2, 3]);
        x.view_mut().index_axis(1, 0)?.copy_from(9)?;
        let (first, mut rest) = x.view_mut().split_at(0, 1)?;
        rest.copy_from(first.flip(1)?)?;
        assert_eq!(x.to_vec()?, [9, 2, 3, 3, 2, 9]);
        assert_eq!(x.index_axis(0, 1)?.slice_axis(0, 2.., 1)?.item()?, 9);

        let larger = Tensor::zeros_on(device, [2, 2, 3])?;
        let message = "copy_from: shape [2, 2, 3] doesn't broadcast to [2, 3]";
        assert_refused(x.copy_from(&larger), ErrorKind::Shape, message);
        assert_eq!(x.to_vec()?, [9, 2, 3, 3, 2, 9]);
        let message = "item: shape [2, 3] doesn't have exactly one element";
        assert_refused(x.item(), ErrorKind::Shape, message);
        assert!(x.slice_axis(0, ..0, 1)?.item().is_err());
    }
}

#[test]
fn errors_have_kinds() -> Result<()> {
    let x = Tensor::full([2, 3], 1.0_f32)?;
    let found = [
        x.add(x.t()).err(),
        x.sum(2).err(),
        x.t().reshape([6]).err(),
        x.celu(0.0).err(),
        Tensor::full([1 << 60], 0.0_f32).err(),
        exp::device_function::<f64>(opsmith::Target::Msl, "f").err(),
    ];
    use ErrorKind::*;
    assert_eq!(
        found.map(|error| error.unwrap().kind()),
        [Shape, Index, Layout, Requirement, OutOfMemory, Unsupported]
    );
    Ok(())
}
