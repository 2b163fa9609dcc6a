//! Adapted ops on candle's CUDA storage, against the same calls on the CPU.
//!
//! So that `simulate-cuda` can run them, they leave candle only contiguous sums of f32 to compute.
#![cfg(feature = "cuda")]

use candle_core::{DType, Device, Result, Tensor, Var};
use opsmith::ops::{mul_add, silu};
use opsmith_candle::custom_op;

custom_op!(fn candle_silu = silu(x: T) -> T);
custom_op!(fn candle_mul_add = mul_add(x: T, a: T, b: T) -> T);

fn values(shape: &[usize], dtype: DType, device: &Device) -> Result<Tensor> {
    let values = (0..shape.iter().product()).map(|n: usize| (n * 7 % 33) as f64 / 8.0 - 2.0);
    let values = Tensor::from_iter(values, &Device::Cpu)?.reshape(shape)?;
    values.to_dtype(dtype)?.to_device(device)
}

/// Runs `results` on the per-thread stream, which is candle's default, and on a stream of its own.
fn assert_same_as_cpu(results: impl Fn(&Device) -> Result<Vec<Tensor>>) -> Result<()> {
    let read = |tensor: Tensor| {
        let tensor = tensor.to_device(&Device::Cpu)?.to_dtype(DType::F64)?;
        Ok((
            tensor.shape().clone(),
            tensor.flatten_all()?.to_vec1::<f64>()?,
        ))
    };
    let on = |device| {
        results(&device)?
            .into_iter()
            .map(read)
            .collect::<Result<Vec<_>>>()
    };
    let expected = on(Device::Cpu)?;
    assert_eq!(on(Device::new_cuda(0)?)?, expected);
    assert_eq!(on(Device::new_cuda_with_stream(0)?)?, expected);
    Ok(())
}

#[test]
fn every_float_type_and_layout_has_the_cpus_bits() -> Result<()> {
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        assert_same_as_cpu(|device| {
            let (x, row) = (
                values(&[5, 11], dtype, device)?,
                values(&[5], dtype, device)?,
            );
            let (a, b) = (x.narrow(1, 1, 5)?.t()?, x.narrow(1, 6, 5)?);
            Ok(vec![candle_silu(&x)?, candle_mul_add(&a, &b, &row)?])
        })?;
    }
    Ok(())
}

#[test]
fn gradients_have_the_cpus_bits() -> Result<()> {
    assert_same_as_cpu(|device| {
        let variable = |shape| Var::from_tensor(&values(shape, DType::F32, device)?);
        let (x, bias) = (variable(&[4, 37])?, variable(&[37])?);
        let untracked = values(&[38, 4], DType::F32, device)?
            .narrow(0, 1, 37)?
            .t()?;
        // Four terms of f32 this close in size have an exact sum in f64, in any order.
        let gradients = candle_silu(&candle_mul_add(&x, &untracked, &bias)?)?.backward()?;
        Ok([x, bias]
            .map(|input| gradients.get(&input).unwrap().clone())
            .into())
    })
}
