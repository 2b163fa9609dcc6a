//! Adapted ops against the same functions composed of candle's own.
#![forbid(unsafe_code)]

use candle_core::{DType, Device, Result, Tensor, Var};
use opsmith::ops::{celu, mul, mul_add, silu};
use opsmith::{Float, f16, op};
use opsmith_candle::custom_op;

#[op]
fn masked<T: Float>(keep: u8, #[param] scale: T, x: T, #[param] power: i32) -> T {
    if keep != 0 {
        x.powi(power) * scale
    } else {
        0.0
    }
}

#[op]
fn widened(x: f16, gain: f32) -> f32 {
    x as f32 * gain
}

#[op]
#[no_grad]
fn ramp<T: Float>(x: T, #[index] position: u64) -> T {
    x + position as T
}

#[op]
fn above<T: Float>(x: T, #[param] level: T) -> u8 {
    (x > level) as u8
}

custom_op!(fn candle_silu = silu(x: T) -> T);
custom_op!(fn candle_celu = celu(x: T, #[param] alpha: T) -> T);
custom_op!(fn candle_mul = mul(a: T, b: T) -> T);
custom_op!(fn candle_mul_add = mul_add(x: T, a: T, b: T) -> T);
custom_op!(fn candle_masked = masked(keep: u8, #[param] scale: T, x: T, #[param] power: i32) -> T);
custom_op!(fn candle_widened = widened(x: f16, gain: f32) -> f32);
custom_op!(fn candle_ramp = #[no_grad] ramp(x: T) -> T);
custom_op! {
    /// It may have docs, and be public.
    pub fn candle_above = #[no_grad] above(x: T, #[param] level: T) -> u8;
}

/// Multiples of 1/8 from -2 to 2, which every float type holds exactly.
fn values(shape: &[usize], dtype: DType) -> Result<Tensor> {
    let count: usize = shape.iter().product();
    let values = (0..count).map(|n| ((n * 7 + count) % 33) as f64 / 8.0 - 2.0);
    let values = Tensor::from_iter(values, &Device::Cpu)?;
    values.reshape(shape)?.to_dtype(dtype)
}

fn flat(tensor: &Tensor) -> Result<Vec<f64>> {
    tensor.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

/// The result of `function`, and then the gradients of a weighted sum of it.
fn evaluate<const N: usize>(
    shapes: [&[usize]; N],
    dtype: DType,
    function: impl Fn([&Tensor; N]) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    let inputs = shapes.map(|shape| Var::from_tensor(&values(shape, dtype).unwrap()).unwrap());
    let y = function(inputs.each_ref().map(Var::as_tensor))?;
    let gradients = (&y * values(y.dims(), dtype)?)?.backward()?;
    let gradient = |input: &Var| gradients.get(input).expect("a gradient").clone();
    Ok([y].into_iter().chain(inputs.iter().map(gradient)).collect())
}

/// Holds `adapted`, in each float type, to `composed` in f64.
fn compare<const N: usize>(
    shapes: [&[usize]; N],
    adapted: impl Fn([&Tensor; N]) -> Result<Tensor>,
    composed: impl Fn([&Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    let expected = evaluate(shapes, DType::F64, composed)?;
    // A half is rounded once, and the wider types allow for the ops' own error.
    let tolerances = [
        (DType::BF16, 4e-3),
        (DType::F16, 5e-4),
        (DType::F32, 1e-6),
        (DType::F64, 1e-14),
    ];
    for (dtype, tolerance) in tolerances {
        for (found, expected) in evaluate(shapes, dtype, &adapted)?.iter().zip(&expected) {
            assert_eq!((found.dtype(), found.dims()), (dtype, expected.dims()));
            for (found, expected) in flat(found)?.into_iter().zip(flat(expected)?) {
                assert!(
                    (found - expected).abs() <= tolerance * expected.abs().max(0.1),
                    "found {found} in {dtype:?}, expected {expected}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn one_input_may_have_any_shape() -> Result<()> {
    for shape in [&[][..], &[1], &[3, 37]] {
        compare([shape], |[x]| candle_silu(x), |[x]| x.silu())?;
    }
    let empty = values(&[2, 0], DType::F32)?;
    assert_eq!(candle_silu(&empty)?.dims(), [2, 0]);
    Ok(())
}

#[test]
fn inputs_broadcast_and_their_gradients_are_summed() -> Result<()> {
    compare(
        [&[4, 1, 5], &[3, 1], &[]],
        |[x, a, b]| candle_mul_add(x, a, b),
        |[x, a, b]| x.broadcast_mul(a)?.broadcast_add(b),
    )
}

#[test]
fn inputs_may_have_strides_and_offsets_and_share_a_storage() -> Result<()> {
    let halves =
        |x: &Tensor| Ok::<_, candle_core::Error>((x.narrow(1, 1, 4)?.t()?, x.narrow(1, 5, 4)?));
    compare(
        [&[4, 9]],
        |[x]| halves(x).and_then(|(a, b)| candle_mul(&a, &b)),
        |[x]| halves(x).and_then(|(a, b)| a * b),
    )?;
    compare(
        [&[2, 3], &[3]],
        |[a, b]| candle_mul(a, &b.broadcast_as((2, 3))?),
        |[a, b]| a.broadcast_mul(b),
    )
}

#[test]
fn parameters_and_integer_inputs_may_come_anywhere() -> Result<()> {
    compare(
        [&[5, 7]],
        |[x]| candle_masked(&x.gt(-1.0)?, 0.3, x, 3),
        |[x]| {
            x.gt(-1.0)?
                .where_cond(&((x.sqr()? * x)? * 0.3)?, &x.zeros_like()?)
        },
    )
}

#[test]
fn floats_may_have_fixed_types_and_only_tracked_ones_get_gradients() -> Result<()> {
    let x = Tensor::new(&[f16::from_f32(60_000.0), f16::ONE], &Device::Cpu)?;
    let gain = Var::new(4.0_f32, &Device::Cpu)?;
    let y = candle_widened(&x, &gain)?;
    assert_eq!(y.to_vec1::<f32>()?, [240_000.0, 4.0]);
    let gradients = y.backward()?;
    assert_eq!(gradients.get(&gain).unwrap().to_scalar::<f32>()?, 60_001.0);
    assert!(gradients.get(&x).is_none());
    Ok(())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, message: &str) {
    let error = result.err().expect("an error").to_string();
    // A backtrace may follow.
    assert_eq!(error.lines().next(), Some(message));
}

#[test]
fn an_op_may_have_no_gradient() -> Result<()> {
    let x = Var::new(&[5.0_f32, 1.0], &Device::Cpu)?;
    assert_eq!(candle_above(&x, 2.0)?.to_vec1::<u8>()?, [1, 0]);
    let y = candle_ramp(&x)?;
    assert_eq!(y.to_vec1::<f32>()?, [5.0, 2.0]);
    assert_refused(y.backward(), "backward is not supported for ramp");
    Ok(())
}

#[test]
fn mistakes_name_the_op_and_the_cause() -> Result<()> {
    let x = values(&[2, 3], DType::F32)?;
    assert_refused(
        candle_mul(&x, &x.to_dtype(DType::BF16)?),
        "mul: `b` is bf16, but must be f32, as `a` is: use `to_dtype`",
    );
    assert_refused(
        candle_silu(&x.to_dtype(DType::I64)?),
        "silu: `x` is i64, but must be f16, bf16, f32 or f64: use `to_dtype`",
    );
    assert_refused(
        candle_masked(&x, 1.0, &x, 1),
        "masked: `keep` is f32, but must be u8: use `to_dtype`",
    );
    assert_refused(
        candle_mul(&x, &x.t()?),
        "shape mismatch in mul, lhs: [2, 3], rhs: [3, 2]",
    );
    assert_refused(
        candle_celu(&x, -1.0),
        "celu_into: requires `alpha > 0.0`, but was given alpha = -1.0",
    );
    Ok(())
}

#[test]
fn a_second_derivative_is_an_error_and_not_zero() -> Result<()> {
    let x = Var::new(&[2.0_f32], &Device::Cpu)?;
    let gradients = candle_mul(&x, &x)?.backward()?;
    let slope = gradients.get(&x).unwrap();
    let error = x.add(&slope.sqr()?)?.backward().unwrap_err();
    assert!(
        error
            .to_string()
            .contains("mul: there is no second derivative"),
        "{error}"
    );
    let gradients = x.mul(&slope.detach())?.backward()?;
    assert_eq!(gradients.get(&x).unwrap().to_vec1::<f32>()?, [4.0]);
    Ok(())
}

/// It uses items that are new in 0.11.1, so cargo must not be satisfied with 0.11.0.
#[test]
fn the_manifest_asks_for_the_candle_that_is_tested() {
    let locked = include_str!("../Cargo.lock")
        .split("name = \"candle-core\"\nversion = ")
        .nth(1);
    let version = locked.unwrap().lines().next().unwrap();
    assert!(include_str!("../Cargo.toml").contains(&format!("candle-core = {version}")));
}
