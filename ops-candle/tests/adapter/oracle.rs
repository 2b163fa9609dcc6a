//! Holds a function and its gradients to the same one composed of candle's ops.

use candle_core::{DType, Device, Result, Tensor, Var};

/// Multiples of 1/8 from -2 to 2, which every float type holds exactly.
pub fn values(shape: &[usize], dtype: DType) -> Result<Tensor> {
    shifted(shape, dtype, 0)
}

fn shifted(shape: &[usize], dtype: DType, shift: usize) -> Result<Tensor> {
    let count: usize = shape.iter().product();
    let values = (0..count).map(|n| ((n * 7 + count + shift) % 33) as f64 / 8.0 - 2.0);
    let values = Tensor::from_iter(values, &Device::Cpu)?;
    values.reshape(shape)?.to_dtype(dtype)
}

pub fn flat(tensor: &Tensor) -> Result<Vec<f64>> {
    tensor.to_dtype(DType::F64)?.flatten_all()?.to_vec1()
}

/// The result of `function`, and then the gradients of a weighted sum of it.
fn evaluate<const N: usize>(
    shapes: [&[usize]; N],
    dtype: DType,
    function: impl Fn([&Tensor; N]) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    // Inputs of one shape must differ, or a gradient could go to the wrong one unseen.
    let input = |n: usize| Var::from_tensor(&shifted(shapes[n], dtype, 5 * n)?);
    let inputs: [Var; N] = std::array::from_fn(|n| input(n).unwrap());
    let y = function(inputs.each_ref().map(Var::as_tensor))?;
    let gradients = (&y * values(y.dims(), dtype)?)?.backward()?;
    let gradient = |input: &Var| gradients.get(input).expect("a gradient").clone();
    Ok([y].into_iter().chain(inputs.iter().map(gradient)).collect())
}

/// Each float type with its tolerance: a half is rounded once, and the wider types allow for an op's own error.
pub const EVERY_FLOAT: &[(DType, f64)] = &[
    (DType::BF16, 4e-3),
    (DType::F16, 5e-4),
    (DType::F32, 1e-6),
    (DType::F64, 1e-14),
];

/// For ops whose terms may cancel, so that an error is a share of more than the result.
pub const F32_SUMS: &[(DType, f64)] = &[(DType::F32, 1e-5)];

/// Holds `adapted`, in each of the types, to `composed` in f64.
#[track_caller]
pub fn compare<const N: usize>(
    tolerances: &[(DType, f64)],
    shapes: [&[usize]; N],
    adapted: impl Fn([&Tensor; N]) -> Result<Tensor>,
    composed: impl Fn([&Tensor; N]) -> Result<Tensor>,
) -> Result<()> {
    let expected = evaluate(shapes, DType::F64, composed)?;
    for &(dtype, tolerance) in tolerances {
        for (found, expected) in evaluate(shapes, dtype, &adapted)?.iter().zip(&expected) {
            assert_eq!(found.dtype(), dtype);
            assert_near(found, expected, tolerance)?;
        }
    }
    Ok(())
}

#[track_caller]
pub fn assert_near(found: &Tensor, expected: &Tensor, tolerance: f64) -> Result<()> {
    let dtype = found.dtype();
    assert_eq!(found.dims(), expected.dims());
    for (found, expected) in flat(found)?.into_iter().zip(flat(expected)?) {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(0.1),
            "found {found} in {dtype:?}, expected {expected}"
        );
    }
    Ok(())
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, message: &str) {
    let error = result.err().expect("an error").to_string();
    // A backtrace may follow.
    assert_eq!(error.lines().next(), Some(message));
}
