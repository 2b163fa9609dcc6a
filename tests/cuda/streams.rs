//! Users' own contexts, streams and buffers, in contexts that refuse any unordered use of memory.

use crate::common::vector;
use crate::stand_in::{Result, assert_says, on_new_stream, own_context, stand_in, watch};
use opsmith::Cuda;
use opsmith::cudarc::driver::{CudaContext, CudaSlice, DevicePtr};
use opsmith::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

#[test]
fn a_stream_is_a_device() -> Result {
    let default = stand_in!();
    let primary = CudaContext::new(0)?;
    assert_eq!(Cuda::from_stream(primary.default_stream())?, default);
    let (stream, device) = on_new_stream(&primary)?;
    assert_eq!(Cuda::from_stream(stream.clone())?, device);
    assert!(Arc::ptr_eq(device.stream(), &stream));

    let (x, y) = (vector(&default, &[3.0_f32])?, vector(&device, &[1.0_f32])?);
    assert_says(
        x.sub(&y),
        &["different devices, Cuda(0) and Cuda(0, stream 0x"],
    );
    assert_eq!(x.to_device(&device)?.sub(&y)?.to_vec()?, [2.0]);
    Ok(())
}

#[test]
fn a_users_context_ends_when_they_drop_it() -> Result {
    stand_in!();
    let context = own_context()?;
    let x = vector(&Cuda::from_stream(context.default_stream())?, &[3.0_f32])?;
    drop(context);
    assert_eq!(x.sub(1.0)?.to_vec()?, [2.0]);
    assert_eq!(watch(|| drop(x)).1, ["cuMemFreeAsync", "cuCtxDestroy"]);
    Ok(())
}

#[test]
fn slices_are_used_where_they_lie() -> Result {
    stand_in!();
    let (stream, device) = on_new_stream(&own_context()?)?;
    let x = stream.clone_htod(&[1.0_f32, 2.0, 3.0, 4.0, 5.0])?;
    let (x, mut y) = (x.slice(1..), stream.alloc_zeros::<f32>(4)?);
    let mut call = || {
        device.scope(|scope| {
            scope
                .view(&x, [2, 2])?
                .t()
                .sub_into(1.0, scope.view_mut(&mut y, [2, 2])?)
        })
    };
    call()?;
    let (result, mut calls) = watch(call);
    calls.retain(|call| !["cuStreamWaitEvent", "cuEventRecord"].contains(&call.as_str()));
    assert_eq!(
        (result?, calls),
        ((), vec!["cuLaunchKernel op_sub_strided".into()])
    );
    assert_eq!(stream.clone_dtoh(&y)?, [1.0, 3.0, 2.0, 4.0]);
    Ok(())
}

#[test]
fn a_tensor_becomes_a_slice_with_no_copy() -> Result {
    stand_in!();
    let (stream, device) = on_new_stream(&own_context()?)?;
    let y = Tensor::from_vec(vec![1.0_f32, -2.0], [2])?;
    let y = y.to_device(&device)?.neg()?;
    let address = y.device_ptr(&stream).0;
    let slice = CudaSlice::try_from(y)?;
    assert_eq!(slice.device_ptr(&stream).0, address);
    assert_eq!(stream.clone_dtoh(&slice)?, [-1.0, 2.0]);
    drop(slice);
    // A second free would have left an error.
    Ok(stream.context().check_err()?)
}

#[test]
fn slices_are_ordered_with_every_stream_that_uses_them() -> Result {
    stand_in!();
    let context = own_context()?;
    let ((ours, device), theirs, third) = (
        on_new_stream(&context)?,
        context.new_stream()?,
        context.new_stream()?,
    );
    for owner in [&ours, &theirs] {
        let (mut x, mut y) = (
            owner.clone_htod(&[5.0_f32; 2])?,
            owner.clone_htod(&[0.0_f32; 2])?,
        );
        third.memset_zeros(&mut x)?;
        let (result, calls) = watch(|| {
            device.scope(|scope| {
                scope
                    .view(&x, [2])?
                    .sub_into(1.0, scope.view_mut(&mut y, [2])?)
            })
        });
        result?;
        assert!(
            !calls.iter().any(|call| call.contains("Synchronize")),
            "{calls:?}"
        );
        drop(x);
        assert_eq!(third.clone_dtoh(&y)?, [-1.0; 2]);
        drop(y);
        context.check_err()?;
    }
    Ok(())
}

#[test]
fn slices_are_ordered_without_cudarcs_events_and_after_a_failure() -> Result {
    stand_in!();
    let context = own_context()?;
    // SAFETY: the slice is used only on its own stream, and in a scope.
    unsafe { context.disable_event_tracking() };
    let ((_, device), theirs) = (on_new_stream(&context)?, context.new_stream()?);
    let mut x = theirs.alloc_zeros::<f32>(2)?;
    let refused = device.scope(|scope| {
        let mut x = scope.view_mut(&mut x, [2])?;
        x.sub_assign(1.0)?;
        x.reshape([3]).map(drop)
    });
    assert_says(refused, &["reshape"]);
    assert_eq!(theirs.clone_dtoh(&x)?, [-1.0; 2]);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        device.scope::<()>(|scope| {
            scope.view_mut(&mut x, [2])?.sub_assign(1.0)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(theirs.clone_dtoh(&x)?, [-2.0; 2]);
    Ok(())
}

/// Without this, the tests above would show nothing.
#[test]
fn a_raw_pointer_is_ordered_only_by_its_user() -> Result {
    stand_in!();
    let context = own_context()?;
    let ((ours, device), theirs) = (on_new_stream(&context)?, context.new_stream()?);
    for is_ordered in [true, false] {
        let x = theirs.alloc_zeros::<f32>(1)?;
        if is_ordered {
            ours.join(&theirs)?;
        }
        // SAFETY: the stand-in refuses the unordered read, and the ordered one ends before the free.
        let view = unsafe {
            View::from_raw_parts(&device, x.device_ptr(&theirs).0 as *const f32, [1], [1])
        }?;
        assert_eq!(view.to_vec().ok(), is_ordered.then(|| vec![0.0]));
    }
    Ok(())
}

#[test]
fn a_slice_must_fit_its_shape_and_its_device() -> Result {
    let device = stand_in!();
    let own = device.stream().alloc_zeros::<f32>(3)?;
    let result = device.scope(|scope| scope.view(&own, [2, 2]).map(drop));
    assert_says(
        result,
        &["view: shape [2, 2] has 4 elements, but 3 were given"],
    );
    let mut foreign = Cuda::new(1)?.stream().alloc_zeros::<f32>(3)?;
    let result = device.scope(|scope| scope.view_mut(&mut foreign, [3]).map(drop));
    assert_says(
        result,
        &[
            "view_mut: the buffer is in another context than Cuda(0), on GPU 1",
            "from_stream",
        ],
    );
    // cudarc frees a slice in whichever context is current.
    foreign.context().bind_to_thread()?;
    drop(foreign);
    own.context().bind_to_thread()?;
    Ok(())
}

#[test]
fn tensors_are_lent_to_cudarc_and_to_other_streams() -> Result {
    stand_in!();
    let context = own_context()?;
    let ((ours, device), (theirs, other)) = (on_new_stream(&context)?, on_new_stream(&context)?);
    let mut x = vector(&device, &[3.0_f32, 4.0])?;
    let shared = other.scope(|scope| scope.view(&x, [2])?.sub(1.0))?;
    for stream in [&ours, &theirs] {
        x.sub_assign(9.0)?;
        stream.memcpy_dtod(&shared, &mut x)?;
        x.sub_assign(1.0)?;
        assert_eq!(stream.clone_dtoh(&x)?, [1.0, 2.0]);
    }
    assert_eq!(watch(|| ours.memset_zeros(&mut x)).1, ["cuMemsetD8Async"]);
    Ok(())
}

#[test]
fn a_per_thread_stream_stays_with_its_thread() -> Result {
    stand_in!();
    let context = own_context()?;
    let device = Cuda::from_stream(context.per_thread_stream())?;
    let (x, unused) = (vector(&device, &[3.0_f32])?, vector(&device, &[3.0_f32])?);
    let elsewhere = move || {
        assert_says(
            x.sub(1.0),
            &["can be used only on that thread", "new_stream"],
        );
        assert_eq!(
            watch(|| drop(unused)).1,
            ["cuCtxSynchronize", "cuMemFreeAsync"]
        );
        let here = Cuda::from_stream(context.per_thread_stream())?;
        assert_ne!(here, device);
        here.scope(|scope| scope.view(&x, [1])?.sub(1.0)?.to_vec())
    };
    assert_eq!(std::thread::spawn(elsewhere).join().unwrap()?, [2.0]);
    Ok(())
}
