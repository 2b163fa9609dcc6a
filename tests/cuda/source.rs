//! The text of `cuda_source`, compiled and launched as a user would, from its struct alone.

use crate::common::vector;
use crate::stand_in::{Result, stand_in};
use opsmith::__private::testing::compile_cubin;
use opsmith::Cuda;
use opsmith::cudarc::driver::{DevicePtr, LaunchConfig, PushKernelArg};
use opsmith::cudarc::nvrtc::Ptx;
use opsmith::prelude::*;

/// Launches one block.
fn launch<const WORDS: usize>(device: &Cuda, source: &str, name: &str, words: &[u64]) -> Result {
    let stream = device.stream();
    let module = stream
        .context()
        .load_module(Ptx::from_binary(compile_cubin(source, 90)?))?;
    let (function, words) = (
        module.load_function(name)?,
        <[u64; WORDS]>::try_from(words)?,
    );
    let shape = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (32, 1, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the stand-in checks each access.
    unsafe { stream.launch_builder(&function).arg(&words).launch(shape) }?;
    Ok(())
}

fn address<T>(buffer: &impl DevicePtr<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

#[test]
fn both_kernels_run() -> Result {
    let device = stand_in!();
    let source = leaky_relu::cuda_source::<f32>();
    let x = vector(&device, &[-4.0_f32, 1.0, -8.0, 2.0, -2.0, 3.0])?;
    let out = Tensor::<f32, _>::zeros_on(&device, [6])?;
    let alpha = 0.5_f32.to_bits().into();
    launch::<4>(
        &device,
        &source,
        "op_leaky_relu_contiguous",
        &[6, address(&x), alpha, address(&out)],
    )?;
    assert_eq!(out.to_vec()?, [-2.0, 1.0, -4.0, 2.0, -1.0, 3.0]);

    let axes = |inner: u64, outer: u64| [&[inner, outer][..], &[0; 14]].concat();
    let transposing = [
        &[6, 2][..],
        &axes(3, 2),
        &[address(&x)],
        &axes(2, 1),
        &[alpha, address(&out)],
        &axes(1, 3),
    ];
    launch::<53>(
        &device,
        &source,
        "op_leaky_relu_strided",
        &transposing.concat(),
    )?;
    assert_eq!(out.to_vec()?, [-2.0, -4.0, -1.0, 1.0, 2.0, 3.0]);
    Ok(())
}

/// The stand-in is too slow for all of them, so the loop over vectors starts near its end.
#[test]
fn the_contiguous_kernel_counts_past_32_bits() -> Result {
    let device = stand_in!();
    let (stream, count) = (device.stream(), (1 << 32) + 33);
    let source = neg::cuda_source::<i8>()
        .replace("const u64 first = ", "const u64 first = (1 << 28) - 1 + ")
        .replace("u64 left = first;", "u64 left = threadIdx.x;");
    // SAFETY: only what has been written is read.
    let mut x = unsafe { stream.alloc::<i8>(count) }?;
    stream.memcpy_htod(&[1; 50], &mut x.slice_mut(count - 50..))?;
    launch::<3>(
        &device,
        &source,
        "op_neg_contiguous",
        &[count as u64, address(&x), address(&x)],
    )?;
    assert_eq!(
        stream.clone_dtoh(&x.slice(count - 50..))?,
        [&[1][..], &[-1; 49]].concat()
    );
    Ok(())
}
