//! The sums of a backward pass.

use crate::common::{assert_close, tensor, vector};
use opsmith::Result;
use opsmith::prelude::*;

device_tests! {
    fn each_gradient_is_summed_over_its_own_axes(device) {
        let (rows, columns) = (300, 170);
        let down: Vec<_> = (0..rows).map(|row| row as f32).collect();
        let across: Vec<_> = (0..columns).map(|column| 2.0 * column as f32).collect();
        let (a, b) = (tensor(device, &down, &[rows, 1])?, vector(device, &across)?);
        let (da, db) = a.mul_backward(&b, 1.0)?;
        assert_eq!((da.shape(), db.shape()), (a.shape(), b.shape()));
        assert_eq!(da.to_vec()?, vec![170.0 * 169.0; rows]);
        assert_eq!(db.to_vec()?, vec![150.0 * 299.0; columns]);
    }

    fn a_scalar_gets_a_gradient_of_no_axes(device) {
        let x = vector(device, &(0..20_000).map(f64::from).collect::<Vec<_>>())?;
        let (_, scale) = x.mul_backward(3.0, 1.0)?;
        assert_eq!((scale.shape(), scale.to_vec()?), (&[][..], vec![10_000.0 * 19_999.0]));
    }

    fn sums_go_into_any_layout(device) {
        let x = tensor(device, &(0..24).map(|i| i as f32).collect::<Vec<_>>(), &[2, 3, 4])?;
        let scale = tensor(device, &[1.0; 8], &[2, 1, 4])?;
        let mut buffer = tensor(device, &[-1.0; 16], &[8, 1, 2])?;
        let scattered = buffer.view_mut().slice_axis(0, .., -2)?.t();
        x.mul_backward_into(&scale, 1.0, None, Some(scattered))?;
        let expected = [-1.0, -1.0, 21.0, 57.0, -1.0, -1.0, 18.0, 54.0, -1.0, -1.0, 15.0, 51.0, -1.0, -1.0, 12.0, 48.0];
        assert_eq!(buffer.to_vec()?, expected);
    }

    fn a_sum_of_nothing_is_zero(device) {
        let (x, bias) = (tensor::<f32, _>(device, &[], &[0, 2])?, vector(device, &[5.0; 2])?);
        let mut gradient = vector(device, &[9.0; 2])?;
        x.add_backward_into(&bias, 1.0, None, Some(gradient.view_mut()))?;
        assert_eq!(gradient.to_vec()?, [0.0; 2]);
    }

    fn a_bad_dy_or_gradient_writes_nothing(device) {
        let (x, bias) = (tensor(device, &[1.0_f32; 4], &[2, 2])?, vector(device, &[1.0; 2])?);
        let (mut dx, mut dbias) = (tensor(device, &[9.0; 4], &[2, 2])?, vector(device, &[9.0; 3])?);
        let error = x.add_backward_into(&bias, &x, Some(dx.view_mut()), Some(dbias.view_mut())).unwrap_err();
        assert_eq!(error.to_string(), "add_backward_into: an output has shape [3], but its result has shape [2]");
        let error = bias.neg_backward(&x).unwrap_err();
        assert_eq!(error.to_string(), "neg_backward: shape [2, 2] doesn't broadcast to [2]");
        assert_eq!(dx.to_vec()?, [9.0; 4]);
    }
}

/// In its own type a running sum of these would stall at 256, or drift by a tenth in f32.
fn check_long_sum<D: Device>(device: &D) -> Result<()> {
    const COUNT: usize = 1 << 24;
    let tenth = vector(device, &[0.1_f32])?;
    let (_, sum) = tenth.broadcast_to([COUNT])?.mul_backward(2.0, 1.0)?;
    assert_eq!(sum.to_vec()?, [0.1 * COUNT as f32]);
    let tenth = vector(device, &[bf16::from_f32(0.1)])?;
    let (_, sums) = tenth
        .broadcast_to([COUNT / 2, 2])?
        .mul_backward(&vector(device, &[bf16::ONE; 2])?, 1.0)?;
    assert_eq!(
        sums.to_vec()?,
        [bf16::from_f32(0.1) * bf16::from_f32(COUNT as f32 / 2.0); 2]
    );
    Ok(())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without --release")]
fn sixteen_million_terms_stay_accurate() -> Result<()> {
    on_every_device!(check_long_sum);
    Ok(())
}

#[test]
fn sums_do_not_depend_on_the_threads() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(9);
    let values: Vec<_> = (0..1_500_000).map(|_| random.f64() * 1e3).collect();
    let expected: Vec<_> = (0..3)
        .map(|column| values.iter().skip(column).step_by(3).sum())
        .collect();
    let (x, scale) = (
        Tensor::from_vec(values, [500_000, 3])?,
        Tensor::from_vec(vec![1.0; 3], [3])?,
    );
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| x.mul_backward(&scale, 1.0)?.1.to_vec())
    };
    let alone = with(1)?;
    assert_close(&alone, &expected, 1e-12);
    assert_eq!((with(2)?, with(7)?), (alone.clone(), alone));
    Ok(())
}
