//! Derived and written gradients, against derivatives worked out by hand.

use crate::common::{assert_close, vector};
use opsmith::prelude::*;

#[op]
fn prelu<T: Float>(x: T, slope: T) -> T {
    leaky_relu(x, slope)
}

#[op]
fn root_of_positive_part<T: Float>(x: T) -> T {
    relu(x).sqrt()
}

#[op]
fn at_least_one<T: Float>(x: T) -> T {
    clip(x.sqrt(), 1.0, T::INFINITY)
}

#[op]
fn cube_by_loop<T: Float>(x: T) -> T {
    // The tangent reaches `a` only in the second step.
    let (mut a, mut b): (T, T) = (1.0, 1.0);
    for _ in 0..4 {
        (a, b) = (b, b * x);
    }
    a
}

#[op]
#[grad(x = 2.0 * out)]
fn half_written<T: Float>(x: T, y: T) -> T {
    (2.0 * x).exp() * y
}

#[op]
fn widen(x: f32, y: f64) -> f64 {
    x as f64 * y
}

#[op]
#[no_grad]
fn noise<T: Float>(x: T) -> T {
    T::from_bits(x.to_bits() ^ 1)
}

/// Nothing that moves is lost: bits reach only conditions, and `noise` gets only a parameter.
#[op]
fn steps_are_not_losses<T: Float>(x: T, #[param] seed: T) -> T {
    let scale = if x.to_bits() & 1 > 1 {
        0.0
    } else {
        noise(seed)
    };
    scale * x + (x as i32) as T + x.floor()
}

device_tests! {
    fn a_parameter_is_differentiated_when_another_op_passes_an_input(device) {
        let (dx, dslope) = vector(device, &[-2.0_f32, 3.0])?.prelu_grad(0.5)?;
        assert_eq!((dx.to_vec()?, dslope.to_vec()?), (vec![0.5, 1.0], vec![-2.0, 0.0]));
    }

    fn a_flat_stretch_stays_flat_next_to_an_infinite_slope(device) {
        let x = vector(device, &[-1.0_f32, 0.0, 4.0])?;
        assert_eq!(x.root_of_positive_part_grad()?.to_vec()?, [0.0, 0.0, 0.25]);
        assert_eq!(x.slice_axis(0, 1.., 1)?.at_least_one_grad()?.to_vec()?, [0.0, 0.25]);
    }

    fn tangents_go_round_loops(device) {
        let mut x = vector(device, &[2.0_f64, -3.0])?;
        x.cube_by_loop_grad_assign()?;
        assert_eq!(x.to_vec()?, [12.0, 27.0]);
    }

    fn one_partial_may_be_written_and_another_derived(device) {
        let (dx, dy) = vector(device, &[0.5_f64])?.half_written_grad(3.0)?;
        assert_close(&[dx.to_vec()?[0], dy.to_vec()?[0]], &[6.0 * std::f64::consts::E, std::f64::consts::E], 1e-15);
    }

    fn each_gradient_has_its_inputs_type(device) {
        let (dx, dy): (Tensor<f32, _>, Tensor<f64, _>) = vector(device, &[3.0_f32])?.widen_backward(0.1, 2.0)?;
        assert_eq!((dx.to_vec()?, dy.to_vec()?), (vec![0.2], vec![6.0]));
    }

    fn kinks_have_the_documented_slopes(device) {
        let zero = vector(device, &[0.0_f32])?;
        let slopes = [zero.relu_grad()?, zero.abs_grad()?, zero.leaky_relu_grad(0.1)?, zero.clip_grad(0.0, 1.0)?, zero.clip_grad(-1.0, 0.0)?];
        assert_eq!(slopes.map(|slope| slope.to_vec().unwrap()[0]), [0.0, 0.0, 0.1, 1.0, 1.0]);
        for (left, right) in [zero.maximum_grad(0.0)?, zero.minimum_grad(0.0)?, zero.max_grad(0.0)?, zero.min_grad(0.0)?] {
            assert_eq!((left.to_vec()?, right.to_vec()?), (vec![0.5], vec![0.5]));
        }
    }

    fn the_side_that_is_not_selected_gets_no_gradient(device) {
        let (a, b) = (vector(device, &[f32::NAN, 1.0])?, vector(device, &[2.0, f32::INFINITY])?);
        let (da, db) = vector(device, &[false, true])?.select_backward(&a, &b, 3.0)?;
        assert_eq!((da.to_vec()?, db.to_vec()?), (vec![0.0, 3.0], vec![3.0, 0.0]));
    }
}
