//! Adapted ops on candle's CUDA storage, against the same calls on the CPU.
//!
//! So that `simulate-cuda` can run them, they leave candle only contiguous sums of f32 to compute.

#![allow(unnameable_test_items)]

use candle_core::{DType, Device, Result, Tensor, Var};
use candle_nn::Optimizer;
use opsmith_candle::ops;
use opsmith_candle::prelude::*;

fn candle_silu(x: &Tensor) -> Result<Tensor> {
    call!(silu(&x))
}

fn candle_mul_add(x: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    call!(mul_add(&x, &a, &b))
}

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

#[test]
fn masks_many_inputs_and_adamw_have_the_cpus_bits() -> Result<()> {
    #[op]
    fn either<T: Float>(keep: bool, a: T, b: T, c: T, d: T) -> T {
        if keep { a * b } else { c - d }
    }
    assert_same_as_cpu(|device| {
        let keep = Tensor::new(&[1_u8, 0, 7, 0, 1], device)?;
        let variable = || Var::from_tensor(&values(&[5], DType::F32, device)?);
        let variables = [variable()?, variable()?, variable()?, variable()?];
        let mut optimiser = ops::AdamW::new_lr(variables.to_vec(), 0.1)?;
        let [a, b, c, d] = &variables;
        for _ in 0..2 {
            optimiser.backward_step(&call!(either::<f32>(&keep as bool, &a, &b, &c, &d))?)?;
        }
        Ok(variables.map(Var::into_inner).into())
    })
}

#[test]
fn row_ops_and_rope_have_the_cpus_bits() -> Result<()> {
    assert_same_as_cpu(|device| {
        let variable = |shape| Var::from_tensor(&values(shape, DType::F32, device)?);
        let (x, alpha) = (variable(&[1, 2, 3, 8])?, variable(&[8])?);
        let table = values(&[3, 4], DType::F32, device)?;
        let rotated = ops::rope(&ops::rms_norm(&x, &alpha, 1e-5)?, &table, &table)?;
        let y = ops::log_softmax(&rotated, 3)?;
        let gradients = y.backward()?;
        let [dx, dalpha] = [x, alpha].map(|input| gradients.get(&input).unwrap().clone());
        Ok(vec![y, dx, dalpha])
    })
}

#[test]
fn tables_and_positions_have_the_cpus_bits() -> Result<()> {
    #[op]
    fn colour(level: u32, gain: f32, #[index(-1)] channel: usize, #[param] map: &[u8]) -> f32 {
        gain * map[3 * level as usize + channel] as f32
    }
    assert_same_as_cpu(|device| {
        let levels = Tensor::new(&[[1_u32], [0], [2]], device)?;
        let gain = Var::from_tensor(&values(&[3], DType::F32, device)?)?;
        let map = Tensor::new(&[[1_u8, 2, 3], [4, 5, 6], [7, 8, 9]], device)?.narrow(0, 1, 2)?;
        let y = call!(colour(&levels as u32, &gain as f32, &map as [u8]) -> f32)?;
        let gradient = y.backward()?.get(&gain).unwrap().clone();
        Ok(vec![y, gradient])
    })
}
