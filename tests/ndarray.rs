//! ndarray's arrays as views, and tensors as arrays, against ndarray's own indexing.
#![cfg(feature = "ndarray")]

use ndarray::prelude::*;
use ndarray::{ArcArray, CowArray, Slice};
use opsmith::Result;
use opsmith::prelude::*;

fn counting(shape: &[usize]) -> ArrayD<i32> {
    let count = shape.iter().product::<usize>() as i32;
    Array::from_iter(0..count)
        .into_shape_with_order(shape)
        .unwrap()
}

/// Slices, reverses and reorders the axes at random.
fn rearrange<'a>(mut array: ArrayViewMutD<'a, i32>, seed: u64) -> ArrayViewMutD<'a, i32> {
    let mut random = fastrand::Rng::with_seed(seed);
    array.slice_each_axis_inplace(|axis| {
        let start = random.usize(..=axis.len.min(1)) as isize;
        Slice::new(start, None, [1, 1, -1, 2, -3][random.usize(..5)])
    });
    let mut axes: Vec<_> = (0..array.ndim()).collect();
    random.shuffle(&mut axes);
    array.permuted_axes(axes)
}

#[test]
fn any_layout_is_read_and_written_where_it_lies() -> Result<()> {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let shape: Vec<_> = (0..random.usize(..5)).map(|_| random.usize(..7)).collect();
        let (mut whole, mut expected) = (counting(&shape), counting(&shape));
        let part = rearrange(whole.view_mut(), seed);
        let doubled = View::try_from(part.view())?.mul(2)?;
        assert_eq!(ArrayD::from(doubled), &part * 2, "seed {seed}");

        ViewMut::try_from(part)?.mul_assign(-3)?;
        rearrange(expected.view_mut(), seed).map_inplace(|element| *element *= -3);
        assert_eq!(whole, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn any_view_becomes_an_array_view_of_the_same_elements() -> Result<()> {
    let addresses = |array: ArrayViewD<i32>| array.map(std::ptr::from_ref);
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let shape: Vec<_> = (0..random.usize(..5)).map(|_| random.usize(..7)).collect();
        let mut whole = counting(&shape);
        let part = rearrange(whole.view_mut(), seed);
        let expected = addresses(part.view());
        let shared = ArrayViewD::from(View::try_from(part.view())?);
        assert_eq!(addresses(shared), expected, "seed {seed}");
        let exclusive = ArrayViewMutD::from(ViewMut::try_from(part)?);
        assert_eq!(addresses(exclusive.view()), expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn views_of_tensors_become_array_views() -> Result<()> {
    let mut x = Tensor::from_vec(vec![1, 2, 3, 4, 5, 6], [2, 3])?;
    let repeated = x.index_axis(0, 1)?.flip(0)?.broadcast_to([2, 3])?;
    assert_eq!(
        ArrayView2::try_from(repeated)?,
        array![[6, 5, 4], [6, 5, 4]]
    );
    let empty = x.view_mut().flip(1)?.slice_axis(0, 2.., 1)?;
    assert_eq!(ArrayViewMutD::from(empty).shape(), [0, 3]);
    ArrayViewMut2::try_from(x.view_mut().flip(1)?.t())?[[0, 1]] = 0;
    assert_eq!(x.as_slice(), [1, 2, 3, 4, 5, 0]);
    assert_eq!(
        ArrayView1::try_from(x.view()).unwrap_err().to_string(),
        "ArrayView::try_from: shape [2, 3] doesn't have the array's 1 axes"
    );
    Ok(())
}

#[test]
fn a_view_is_of_the_arrays_own_memory() -> Result<()> {
    // No memory could hold a copy of this.
    let row = array![1, 2, 3];
    let reversed = row.slice(s![..;-2]);
    let view = View::try_from(reversed.broadcast((1 << 58, 2)).unwrap())?;
    assert_eq!(view.index_axis(0, (1 << 58) - 1)?.to_vec()?, [3, 1]);
    Ok(())
}

#[test]
fn a_tensor_becomes_an_array_in_the_same_memory() -> Result<()> {
    let elements = vec![1, 2, 3, 4, 5, 6];
    let address = elements.as_ptr();
    let array = Array2::try_from(Tensor::from_vec(elements, [2, 3])?)?;
    assert_eq!(array.as_ptr(), address);
    assert_eq!(array, array![[1, 2, 3], [4, 5, 6]]);
    assert_eq!(Array0::try_from(Tensor::scalar(7))?, arr0(7));
    assert_eq!(
        Array2::try_from(Tensor::<u8>::zeros([6])?)
            .unwrap_err()
            .to_string(),
        "Array::try_from: shape [6] doesn't have the array's 2 axes"
    );
    let vast = [1 << 31, 0, 1 << 31];
    assert_eq!(ArrayD::from(Tensor::<f64>::zeros(vast)?).shape(), vast);
    Ok(())
}

#[test]
fn every_kind_of_array_converts() -> Result<()> {
    fn triple(array: &mut ArrayRef2<i32>) -> Result<Vec<i32>> {
        ViewMut::try_from(&mut *array)?.mul_assign(3)?;
        View::try_from(&*array)?.to_vec()
    }
    assert_eq!(triple(&mut array![[1], [2]])?, [3, 6]);
    assert_eq!(View::try_from(&arr0(5))?.shape(), [0; 0]);

    let row = array![1, 2];
    let repeated = View::try_from(row.broadcast((3, 2)).unwrap())?;
    let mut out = Array2::zeros((3, 2).f());
    let (address, column) = (out.as_ptr(), array![[1], [10], [100]]);
    repeated.mul_into(View::try_from(&column)?, ViewMut::try_from(&mut out)?)?;
    assert_eq!(out, array![[1, 2], [10, 20], [100, 200]]);
    assert_eq!(out.as_ptr(), address);
    Ok(())
}

#[test]
fn a_write_leaves_other_owners_their_elements() -> Result<()> {
    let original = ArcArray::from_vec(vec![1, 2]);
    let (mut shared, mut borrowed) = (original.clone(), CowArray::from(original.view()));
    ViewMut::try_from(&mut shared)?.mul_assign(2)?;
    ViewMut::try_from(&mut borrowed)?.mul_assign(3)?;
    assert_eq!(
        [original.to_vec(), shared.to_vec(), borrowed.to_vec()],
        [[1, 2], [2, 4], [3, 6]]
    );
    Ok(())
}

#[test]
fn more_than_16_axes_are_refused() {
    assert!(View::try_from(&counting(&[1; 16])).is_ok());
    let mut array = counting(&[1; 17]);
    assert_eq!(
        View::try_from(&array).unwrap_err().to_string(),
        "View::try_from: a shape has 17 axes, and the most is 16"
    );
    assert_eq!(
        ViewMut::try_from(&mut array).unwrap_err().to_string(),
        "ViewMut::try_from: a shape has 17 axes, and the most is 16"
    );
}
