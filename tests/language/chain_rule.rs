//! Gradients where a step of the chain rule is infinite, a NaN, or out of range.

use crate::common::{assert_close, assert_same, on_each_isa, vector};
use opsmith::Result;
use opsmith::prelude::*;

#[op]
fn capped(x: f32) -> f32 {
    x.exp().min(20.0)
}

#[op]
#[domain(x = 0.0..=9.0)]
fn three_halves(x: f32) -> f32 {
    x * x.sqrt()
}

#[op]
fn squared_root(x: f32) -> f32 {
    x.sqrt().powi(2)
}

#[op]
fn gated(x: f32, gain: f32) -> f32 {
    (if x > 0.0 { x } else { 0.0 }) * gain
}

#[op]
fn over(x: f32, divisor: f32) -> f32 {
    x.sqrt() / divisor
}

#[op]
fn shrunk(x: f32) -> f32 {
    (x as f64 * 1e-60) as f32
}

#[op]
fn damped_inverse(x: f32, #[param] damping: f32) -> f32 {
    1.0 / x * damping
}

#[op]
fn inverses(x: f32) -> (f32, f32) {
    (1.0 / x, x.sqrt())
}

#[op]
#[domain(x = 0.1..=9.0)]
fn faint_pole(x: f32) -> f32 {
    (1e-8 * x).sqrt() + x
}

/// Enough for a fast loop, with the hard element among ordinary ones.
fn among_ones(hard: f32) -> Vec<f32> {
    (0..300)
        .map(|at| if at == 170 { hard } else { 1.0 })
        .collect()
}

device_tests! {
    fn a_zero_slope_wins(device) {
        let slopes = vector(device, &among_ones(100.0))?.capped_grad()?.to_vec()?;
        assert_eq!(slopes[170], 0.0);
        assert_close(&slopes[..170], &[std::f64::consts::E; 170], 1e-5);
        assert_eq!(vector(device, &among_ones(0.0))?.three_halves_grad()?.to_vec()?[170], 0.0);
        // The price of the rule: the true slope is 1.
        assert_eq!(vector(device, &[0.0_f32])?.squared_root_grad()?.to_vec()?, [0.0]);
        let (dx, _) = vector(device, &[0.0_f32])?.over_grad(f32::INFINITY)?;
        assert_eq!(dx.to_vec()?, [0.0]);
    }

    fn a_zero_tangent_wins(device) {
        let (dx, _) = vector(device, &among_ones(-1.0))?.gated_grad(&vector(device, &among_ones(f32::INFINITY))?)?;
        assert_eq!(dx.to_vec()?, among_ones(0.0));
    }

    fn a_zero_dy_wins(device) {
        let dy = vector(device, &among_ones(0.0))?;
        for x in [0.0, -1.0, f32::NAN] {
            let gradients = vector(device, &among_ones(x))?.sqrt_backward(&dy)?.to_vec()?;
            assert_eq!(gradients[169..172], [0.5, 0.0, 0.5]);
        }
        let (_, sum) = vector(device, &among_ones(f32::INFINITY))?.mul_backward(2.0, &dy)?;
        assert_eq!(sum.to_vec()?, [299.0]);
    }

    fn a_nan_that_meets_no_zero_comes_through(device) {
        let x = vector(device, &[-1.0_f32, f32::NAN, 4.0])?;
        let dy = vector(device, &[1.0, 1.0, f32::NAN])?;
        assert_same(&x.three_halves_backward(&dy)?.to_vec()?, &[f32::NAN; 3]);
        assert_same(&x.sqrt_backward(&dy)?.to_vec()?, &[f32::NAN; 3]);
    }

    fn a_pole_stays_infinite(device) {
        assert_eq!(vector(device, &[0.0_f32])?.faint_pole_backward(0.5)?.to_vec()?, [f32::INFINITY]);
    }

    fn a_tangent_may_overflow_on_the_way(device) {
        let x = vector(device, &among_ones(1e-20))?;
        assert_close(&x.damped_inverse_grad(1e-10)?.to_vec()?[169..171], &[-1e-10, -1e30], 1e-5);
        assert_close(&x.inverses_backward(1e-10, 1e20)?.to_vec()?[170..171], &[-1e30 + 5e29], 1e-5);
    }

    fn a_tangent_may_underflow_before_a_large_dy(device) {
        assert_close(&vector(device, &[3.0_f32])?.shrunk_backward(1e30)?.to_vec()?, &[1e-30], 1e-5);
        let (_, by_divisor) = vector(device, &[1.0_f32])?.div_backward(1e30, 1e35)?;
        assert_close(&by_divisor.to_vec()?, &[-1e-25], 1e-5);
    }
}

#[test]
fn doubles_have_their_own_range() -> Result<()> {
    on_each_isa(|| {
        let one = Tensor::scalar(1.0_f64);
        assert_close(
            &one.div_backward(1e-300, 1e-305)?.1.to_vec()?,
            &[-1e295],
            1e-15,
        );
        assert_close(
            &one.div_backward(1e300, 1e305)?.1.to_vec()?,
            &[-1e-295],
            1e-15,
        );
        Ok(())
    })
}
