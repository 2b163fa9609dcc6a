//! Each failure is an error that names its cause and its cure. Those of the libraries are in `start_up`.

use crate::common::vector;
use crate::stand_in::{Result, assert_says, fail, on_new_stream, own_context, stand_in};
use opsmith::__private::testing::compile_cubin;
use opsmith::Cuda;
use opsmith::cudarc::driver::sys::CUresult::*;
use opsmith::prelude::*;

#[test]
fn a_driver_that_cannot_start() -> Result {
    stand_in!();
    for (code, cure) in [
        (CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES"),
        (
            CUDA_ERROR_STUB_LIBRARY,
            "take its `stubs` folder off the library path",
        ),
    ] {
        fail(c"cuInit", code);
        assert_says(
            Cuda::new(2),
            &[
                "Cuda::new: CUDA couldn't start the driver",
                &format!("{code:?}"),
                cure,
            ],
        );
    }
    Ok(())
}

#[test]
fn a_wrong_ordinal() -> Result {
    stand_in!();
    for ordinal in [2, 1 << 32, usize::MAX] {
        let cause = format!("there is no CUDA device {ordinal}: the driver reports 2");
        assert_says(Cuda::new(ordinal), &[&cause, "CUDA_VISIBLE_DEVICES"]);
    }
    Ok(())
}

#[test]
fn a_kernel_that_does_not_compile() -> Result {
    stand_in!();
    assert_says(
        compile_cubin("nonsense", 90),
        &["report this", "opsmith.cu(1): error"],
    );
    Ok(())
}

#[test]
fn exhausted_memory() -> Result {
    let device = stand_in!();
    let (x, bias) = (
        vector(&device, &[1.0_f32; 3])?,
        vector(&device, &[7.0_f32])?,
    );
    fail(c"cuMemAllocAsync", CUDA_ERROR_OUT_OF_MEMORY);
    assert_says(
        x.sub(1.0),
        &[
            "sub: can't allocate 3 elements of f32 on Cuda(0)",
            "Drop tensors",
        ],
    );
    // So long a sum needs memory for its parts.
    let x = vector(&device, &[1.0_f32; 40_000])?;
    let (mut dx, mut dbias) = (x.cast::<f32>()?, bias.cast::<f32>()?);
    fail(c"cuMemAllocAsync", CUDA_ERROR_OUT_OF_MEMORY);
    let result = x.sub_backward_into(&bias, 2.0, Some(dx.view_mut()), Some(dbias.view_mut()));
    let kind = result.as_ref().map_err(opsmith::Error::kind);
    assert_eq!(kind, Err(opsmith::ErrorKind::OutOfMemory));
    assert_says(result, &["sub_backward_into: can't allocate"]);
    assert_eq!(
        (dx.to_vec()?, dbias.to_vec()?),
        (vec![1.0; 40_000], vec![7.0])
    );
    Ok(())
}

#[test]
fn a_failed_load_or_launch_can_be_tried_again() -> Result {
    stand_in!();
    let (_, device) = on_new_stream(&own_context()?)?;
    let mut x = vector(&device, &[5.0_f32])?;
    fail(c"cuModuleGetFunction", CUDA_ERROR_NO_BINARY_FOR_GPU);
    assert_says(
        x.sub_assign(1.0),
        &[
            "sub_assign: CUDA couldn't find a kernel",
            "Update the driver",
        ],
    );
    fail(c"cuLaunchKernel", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    let phrases = [
        "sub_assign: CUDA couldn't launch a kernel",
        "OUT_OF_RESOURCES",
        "split the op",
    ];
    assert_says(x.sub_assign(1.0), &phrases);
    x.sub_assign(1.0)?;
    assert_eq!(x.to_vec()?, [4.0]);
    Ok(())
}

#[test]
fn a_fault_is_reported_by_every_later_call() -> Result {
    stand_in!();
    let (_, device) = on_new_stream(&own_context()?)?;
    let mut x = vector(&device, &[5.0_f32])?;
    // SAFETY: on the stand-in, a stray pointer is only an error.
    let stray = unsafe { View::from_raw_parts(&device, std::ptr::dangling::<f32>(), [1], [1]) }?;
    stray.sub_into(1.0, &mut x)?;
    for result in [
        x.to_vec().map(drop),
        x.sub(1.0).map(drop),
        x.sub_assign(1.0),
    ] {
        assert_says(
            result,
            &[
                "ILLEGAL_ADDRESS",
                "perhaps an earlier one",
                "restart the process",
                "from_raw_parts",
            ],
        );
    }
    Ok(())
}
