//! The generated tests allow for an op's conditioning, and yet catch a shader that is wrong.

use crate::common::vector;
use crate::devices::{edited, minimal, poor};
use opsmith::__private::testing::with_wgpu;
use opsmith::prelude::*;
use opsmith::{Result, Wgpu};

/// Mostly the rounding of a division, magnified. It has a branch, a table and both kinds of loop.
#[op]
#[no_grad]
fn ill_conditioned(x: f32, y: f32) -> (f32, i32) {
    const GAINS: [f32; 2] = [10.0, 100.0];
    let mut gain = 1.0_f32;
    for step in (0..3_i32).rev() {
        gain *= GAINS[step.min(1)];
    }
    let mut doublings = 0_u8;
    while doublings < 2 {
        (gain, doublings) = (2.0 * gain, doublings + 1);
    }
    let whole = if y == 0.0 { 0.0 } else { x / y * y };
    ((whole - x) * gain, (whole * gain) as i32 >> 1)
}

#[op]
#[no_grad]
fn tiny_ratio(x: f32, y: f32) -> f32 {
    (x * 1e-20 * 1e-20) / (y * 1e-20 * 1e-20)
}

#[op]
fn gated(x: f32, y: f32) -> f32 {
    x.exp() * y
}

#[op]
#[no_grad]
fn tripled(x: f64) -> f64 {
    3.0 * x
}

#[op]
fn halved(x: i32) -> i32 {
    x / 2
}

/// Why a generated test fails on `device`.
fn failure(device: &Wgpu, test: fn()) -> String {
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| with_wgpu(device, test)));
    *panic.expect_err("the test passed").downcast().unwrap()
}

/// Corrects each quotient `TIMES` as much as it should. At 3, one that isn't exact may be an ULP off.
fn overcorrect<const TIMES: u32>(source: String) -> String {
    source.replace("d, n)) / d", &format!("d, n)) / d * {TIMES}.0"))
}

#[test]
fn an_ill_conditioned_op_raises_no_false_alarm() -> Result<()> {
    let device = or_skip!(edited(overcorrect::<3>));
    let x: Vec<_> = (1..100).map(|x| x as f32).collect();
    let found = vector(&device, &x)?.ill_conditioned(7.0)?.0.to_vec()?;
    assert!(
        x.iter()
            .zip(found)
            .any(|(&x, found)| (found - ill_conditioned(x, 7.0).0).abs() > 0.01)
    );
    with_wgpu(&device, op_ill_conditioned_calls);
    Ok(())
}

#[test]
fn an_op_that_needs_subnormals_raises_no_false_alarm() -> Result<()> {
    let device = or_skip!(poor());
    assert!(vector(&device, &[1.0_f32])?.tiny_ratio(1.0)?.to_vec()?[0].is_nan());
    with_wgpu(&device, op_tiny_ratio_calls);
    Ok(())
}

#[test]
fn what_the_adapter_lacks_is_skipped() -> Result<()> {
    with_wgpu(&or_skip!(minimal()), op_tripled_calls);
    Ok(())
}

/// A refusal for want of f64 or of room is a fault in a small call on integers.
#[test]
fn no_other_refusal_is_skipped() -> Result<()> {
    use opsmith::__private::testing::{Case, Destination, Evaluator, Subject, check_calls, wgpu};
    use opsmith::__private::{Anchor, OneType, form::Value};

    /// Fails as a call for so many elements of `T` does.
    struct Refused<T, const COUNT: usize>(T);

    impl<T: Element, const COUNT: usize> Subject<Value, OneType<i32>> for Refused<T, COUNT> {
        const DESTINATIONS: &'static [Destination] = &[Destination::New];
        fn call<D: Device>(_: &mut Case<'_, D>) -> Result<()> {
            Tensor::<T, _>::zeros_on(&wgpu().expect("one was chosen"), [COUNT]).map(drop)
        }
    }

    fn test<S: Subject<Value, OneType<i32>>>() {
        let scalar = Evaluator::of::<<Anchor as opsmith::ops::neg>::__Op, Value, OneType<i32>>();
        check_calls::<S, Value, OneType<i32>>(scalar, &[]);
    }

    let device = or_skip!(minimal());
    assert!(failure(&device, test::<Refused<f64, 1>>).contains("this needs f64"));
    assert!(
        failure(&device, test::<Refused<u8, { 1 << 30 }>>).contains("need a buffer of more than")
    );
    Ok(())
}

#[test]
fn planted_faults_are_caught() -> Result<()> {
    type Edit = fn(String) -> String;
    let faults: [(Edit, fn()); 5] = [
        // Three times the tolerance.
        (
            |source| source.replace("(value, value, ", "(value * 1.00003, value, "),
            op_gated_calls,
        ),
        (
            |source| source.replace("(value, value, ", "(value * 1.00003, value, "),
            op_gated_backward_calls,
        ),
        (
            |source| source.replace("(value, value, ", "(clamp(value, -3e38, 3e38), value, "),
            op_gated_calls,
        ),
        (
            |source| source.replace("u32(a / b)", "u32(a >> 1u)"),
            op_halved_calls,
        ),
        // Far more than its conditioning explains.
        (overcorrect::<100>, op_ill_conditioned_calls),
    ];
    for (edit, test) in faults {
        let failure = failure(&or_skip!(edited(edit)), test);
        assert!(
            failure.contains("on wgpu") && failure.contains("the scalar function expects"),
            "{failure}"
        );
    }
    Ok(())
}
