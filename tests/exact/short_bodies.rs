//! Which calls take a `#[short_body]`: those that give only halves, for the work that they do in halves.

use crate::common::{tensor, vector};
use opsmith::prelude::*;

/// 1 from its short body, and 0 from its usual one.
#[op(helper)]
#[short_body(1.0)]
fn is_short<T: Float>(_x: T) -> T {
    0.0
}

#[op(helper)]
fn relayed<T: Float>(x: T) -> T {
    is_short(x)
}

/// A bit each for `x` through a callee, for `x` as an f32, and for `y`. Its slope is that too.
#[op]
fn tally<T: Float, U: Float>(x: T, y: U) -> T {
    let wide = is_short(x as T::Compute) as T;
    x * (relayed(x) + 2.0 * wide + 4.0 * is_short(y) as T)
}

#[op]
#[no_grad]
fn widened<T: Float>(x: T) -> (T, f32) {
    (is_short(x), is_short(x) as f32)
}

#[op]
#[no_grad]
fn counted<T: Float>(x: T, row: Row) -> PerRow<T> {
    row.sum(is_short(x))
}

/// How far the method's short body is from the usual one, in millionths, and likewise the function's.
#[op]
#[no_grad]
fn gaps<T: Float>(x: T) -> (T, T, bool) {
    let usual = tanh(x as T::Compute) as T;
    (
        (x.tanh() - usual) * 1e6,
        (tanh(x) - usual) * 1e6,
        x.tanh() <= 1.0,
    )
}

device_tests! {
    fn work_in_halves_is_short_where_every_float_output_is_a_half(device) {
        let (half, single) = (vector(device, &[bf16::ONE])?, vector(device, &[1.0_f32])?);
        let other = vector(device, &[f16::ONE])?;
        assert_eq!(half.tally::<f32>(&single)?.to_vec()?, [bf16::ONE]);
        assert_eq!(half.tally::<f16>(&other)?.to_vec()?, [bf16::from_f32(5.0)]);
        assert_eq!(single.tally::<f16>(&other)?.to_vec()?, [0.0]);
        let (narrow, wide) = half.widened()?;
        assert_eq!((narrow.to_vec()?, wide.to_vec()?), (vec![bf16::ZERO], vec![0.0]));
        assert_eq!(tally(1.0_f32, 1.0_f32), 0.0);
    }

    fn gradients_are_the_outputs_of_a_backward_pass(device) {
        let (x, y) = (vector(device, &[bf16::ONE])?, vector(device, &[f16::ONE; 3])?);
        // This one is a sum of three.
        assert_eq!(x.tally_backward::<f16>(&y, 1.0)?.0.to_vec()?, [bf16::from_f32(15.0)]);
        let single = vector(device, &[1.0_f32])?;
        assert_eq!(x.tally_grad::<f32>(&single)?.0.to_vec()?, [bf16::ZERO]);
    }

    fn a_row_op_takes_them_too(device) {
        let x = tensor(device, &[f16::ONE; 6], &[2, 3])?;
        assert_eq!(x.counted(1)?.to_vec()?, [f16::from_f32(3.0); 2]);
        assert_eq!(x.cast::<f32>()?.counted(1)?.to_vec()?, [0.0; 2]);
    }
}

#[test]
fn a_method_takes_its_functions() -> opsmith::Result<()> {
    let x = Tensor::from_vec((0x3000..0x4900).map(f16::from_bits).collect(), [0x1900])?;
    let (of_method, of_function, is_in_range) = x.gaps()?;
    let largest = of_method.abs()?.amax(0)?.to_vec()?[0].to_f32();
    assert!((0.01..1.0).contains(&largest), "{largest}");
    assert_eq!(of_method.to_vec()?, of_function.to_vec()?);
    assert!(is_in_range.to_vec()?.into_iter().all(|holds| holds));
    Ok(())
}
