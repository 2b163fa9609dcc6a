//! A callee's `#[require]` holds wherever its arguments come from parameters and constants.

use crate::common::vector;
use opsmith::Result;
use opsmith::prelude::*;

#[op(helper)]
fn shifted_celu<T: Float>(x: T, alpha: T) -> T {
    celu(x, alpha - 1.0)
}

/// Its generated tests must draw an `alpha` above 0.5.
#[op]
fn through_a_helper<T: Float>(x: T, #[param] alpha: T) -> T {
    if x < 0.0 {
        shifted_celu(x, 2.0 * alpha)
    } else {
        x
    }
}

#[op]
fn guarded(x: f32, #[param] alpha: f32) -> f32 {
    if x < 0.0 && alpha > 0.0 {
        celu(x, alpha)
    } else {
        x
    }
}

#[op]
#[domain(alpha = 2.5..=9.0)]
fn in_a_loop(x: f32, #[param] alpha: f32) -> f32 {
    let mut y = x;
    for step in 0..3 {
        y = celu(y, alpha - step as f32);
    }
    y
}

#[op]
#[domain(alpha = 0.5..=2.0)]
fn from_an_input(x: f32, alpha: f32) -> f32 {
    celu(x, alpha)
}

device_tests! {
    fn every_form_checks_it(device) {
        let mut x = vector(device, &[-1.0_f32])?;
        let errors = [
            x.through_a_helper(0.25).unwrap_err(),
            x.through_a_helper_grad(0.25).unwrap_err(),
            x.through_a_helper_backward(0.25, 1.0).unwrap_err(),
            x.through_a_helper_assign(0.25).unwrap_err(),
        ];
        for error in errors.map(|error| error.to_string()) {
            assert!(error.ends_with("its call of `celu` requires `alpha > 0.0`, but would give it alpha = -0.5"), "{error}");
        }
        assert_eq!(x.to_vec()?, [-1.0]);
    }
}

#[test]
fn each_call_has_its_own_verdict() {
    let x = Tensor::scalar(-1.0_f64);
    let verdicts = [1.0, 0.5, 1.0, 1.0, f64::NAN].map(|alpha| x.through_a_helper(alpha).is_ok());
    assert_eq!(verdicts, [true, false, true, true, false]);
}

#[test]
fn a_call_that_the_parameters_rule_out_has_no_requirement() -> Result<()> {
    assert_eq!(Tensor::scalar(-1.0_f32).guarded(-2.0)?.to_vec()?, [-1.0]);
    Ok(())
}

#[test]
fn each_step_of_a_loop_is_checked() {
    let x = Tensor::scalar(1.0_f32);
    assert!(x.in_a_loop(2.5).is_ok());
    assert!(
        x.in_a_loop(1.5)
            .unwrap_err()
            .to_string()
            .ends_with("alpha = -0.5")
    );
}

#[test]
fn an_input_is_not_checked() -> Result<()> {
    assert_eq!(
        Tensor::scalar(3.0_f32).from_an_input(-1.0)?.to_vec()?,
        [3.0]
    );
    Ok(())
}

#[test]
#[allow(unnameable_test_items)]
fn a_constant_is_checked() {
    const ALPHA: f64 = -2.0;
    #[op]
    fn broken<T: Float>(x: T) -> T {
        celu(x, ALPHA)
    }
    assert!(Tensor::scalar(1.0_f32).broken().is_err());
}
