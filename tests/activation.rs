//! `Activation`. Its device functions are run by the tests of kernels-gen.

#[macro_use]
mod common;

use common::{assert_close, assert_same, tensor, vector};
use opsmith::{Activation, Cpu, Result, Target, f16};

const INFINITY: f64 = f64::INFINITY;

#[test]
fn bounds_give_the_simplest_activation() -> Result<()> {
    let clamp = |min, max| Activation::Clamp { min, max };
    for (min, max, expected) in [
        (None, None, Activation::None),
        (Some(-INFINITY), Some(INFINITY), Activation::None),
        (None, Some(INFINITY), Activation::None),
        (Some(0.0), None, Activation::Relu),
        (Some(-0.0), Some(INFINITY), Activation::Relu),
        (Some(0.0), Some(6.0), clamp(0.0, 6.0)),
        (None, Some(0.0), clamp(-INFINITY, 0.0)),
        (Some(1e-300), None, clamp(1e-300, INFINITY)),
        (Some(INFINITY), None, clamp(INFINITY, INFINITY)),
        (Some(2.0), Some(1.0), clamp(2.0, 1.0)),
    ] {
        assert_eq!(Activation::from_bounds(min, max)?, expected);
    }
    Ok(())
}

#[test]
fn a_nan_is_no_bound() -> Result<()> {
    let error = Activation::from_bounds(Some(f64::NAN), None).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Activation::from_bounds: a bound can't be a NaN, but they are NaN and inf"
    );
    assert!(Activation::from_bounds(Some(0.0), Some(f64::NAN)).is_err());
    let (clamp, mut x) = (
        Activation::Clamp {
            min: 0.0,
            max: f64::NAN,
        },
        vector(&Cpu, &[-1.0_f32])?,
    );
    assert!(
        clamp.apply(&mut x).is_err() && clamp.device_function::<f32>(Target::Cuda, "f").is_err()
    );
    assert_eq!(x.to_vec()?, [-1.0]);
    Ok(())
}

#[test]
fn a_bound_keeps_all_the_digits_of_the_tensors_type() -> Result<()> {
    let (clamp, mut x) = (
        Activation::from_bounds(None, Some(0.1))?,
        vector(&Cpu, &[1.0_f64])?,
    );
    clamp.apply(&mut x)?;
    assert_eq!(x.to_vec()?, [0.1]);
    assert!(
        clamp
            .device_function::<f64>(Target::Cuda, "f")?
            .contains("return 0.1;")
    );
    Ok(())
}

device_tests! {
    fn a_one_sided_clamp_is_still_a_clamp(device) {
        let mut x = vector(device, &[7.0_f32, f32::NEG_INFINITY, f32::NAN])?;
        Activation::from_bounds(None, Some(6.0))?.apply(&mut x)?;
        assert_same(&x.to_vec()?, &[6.0, f32::NEG_INFINITY, f32::NAN]);

        let mut x = vector(device, &[-7.0, 60000.0].map(f16::from_f32))?;
        Activation::from_bounds(Some(-6.0), None)?.apply(&mut x)?;
        assert_eq!(x.to_vec()?, [-6.0, 60000.0].map(f16::from_f32));
    }

    fn each_applies_in_place_to_a_view(device) {
        for (activation, expected) in [
            (Activation::None, [-1.5, 2.0]),
            (Activation::Relu, [0.0, 2.0]),
            (Activation::Clamp { min: -1.0, max: 0.5 }, [-1.0, 0.5]),
            (Activation::Clamp { min: 1.0, max: 0.5 }, [0.5, 0.5]),
            (Activation::Sigmoid, [-1.5_f64, 2.0].map(|x| 1.0 / (1.0 + (-x).exp()))),
            (Activation::HardSigmoid, [0.25, 5.0 / 6.0]),
            (Activation::Tanh, [-1.5, 2.0].map(f64::tanh)),
        ] {
            let mut x = tensor(device, &[-1.5_f32, -9.0, 2.0, 9.0], &[2, 2])?;
            activation.apply(&mut x.view_mut().index_axis(1, 0)?)?;
            assert_close(&x.to_vec()?, &[expected[0], -9.0, expected[1], 9.0], 1e-5);
        }
    }
}
