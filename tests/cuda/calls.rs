//! What a warm call asks of the driver and of the host's allocator.

use crate::common::{tensor, vector};
use crate::stand_in::{Result, on_new_stream, own_context, stand_in, watch};
use opsmith::__private::testing::DRIVER_FUNCTIONS;
use opsmith::Cuda;
use opsmith::cudarc::driver::sys;
use opsmith::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

/// The stand-in has its own allocator, so this counts only the library's and cudarc's.
struct Counting;

// SAFETY: it is the system's allocator, with a count that allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The driver's calls and the number of allocations, the second time that `call` is made.
fn warm<R>(mut call: impl FnMut() -> opsmith::Result<R>) -> Result<(String, usize)> {
    call()?;
    let (allocations, calls) = watch(|| {
        let before = ALLOCATIONS.get();
        call().map(drop).map(|()| ALLOCATIONS.get() - before)
    });
    Ok((calls.join(", "), allocations?))
}

#[test]
fn a_warm_call_is_one_launch_and_allocates_nothing_on_the_host() -> Result {
    let device = stand_in!();
    let x = tensor(&device, &[1.0_f32; 1024], &[32, 32])?;
    let mut out = x.cast::<f32>()?;
    for (y, kind) in [
        (x.view(), "contiguous"),
        (x.index_axis(0, 0)?, "rows"),
        (x.t(), "tiles"),
        (x.flip(1)?, "strided"),
    ] {
        let launch = format!("cuLaunchKernel op_sub_{kind}");
        assert_eq!(warm(|| x.sub_into(&y, &mut out))?, (launch.clone(), 0));
        assert_eq!(warm(|| out.sub_assign(&y))?, (launch.clone(), 0));
        let pooled = format!("cuMemAllocAsync, {launch}, cuMemFreeAsync");
        assert_eq!(warm(|| x.sub(&y))?, (pooled, 0));
    }
    assert!(warm(|| x.to_vec())?.1 > 0, "the count should see a `Vec`");
    Ok(())
}

#[test]
fn two_outputs_take_one_launch() -> Result {
    let x = vector(&stand_in!(), &[1.0_f32])?;
    let (mut sine, mut cosine) = (x.cast::<f32>()?, x.cast::<f32>()?);
    let calls = warm(|| x.sincos_into(&mut sine, &mut cosine))?.0;
    assert_eq!(calls, "cuLaunchKernel op_sincos_contiguous");
    Ok(())
}

#[test]
fn an_empty_tensor_takes_no_call() -> Result {
    let device = stand_in!();
    let (empty, one) = (
        vector::<f32, _>(&device, &[])?,
        vector(&device, &[2.0_f32])?,
    );
    let (product, calls) = watch(|| empty.mul(&one)?.to_vec());
    assert_eq!((product?, calls), (vec![], vec![]));
    Ok(())
}

#[test]
fn zeros_and_sums_never_wait() -> Result {
    let device = stand_in!();
    let calls = warm(|| Tensor::<f32, _>::zeros_on(&device, [3]))?.0;
    assert_eq!(calls, "cuMemAllocAsync, cuMemsetD8Async, cuMemFreeAsync");
    let (x, bias) = (
        vector(&device, &[1.0_f32; 40_000])?,
        vector(&device, &[1.0_f32])?,
    );
    let calls = warm(|| x.sub_backward(&bias, &x))?.0;
    let is_queued = |call: &str| call.ends_with("Async") || call.starts_with("cuLaunchKernel");
    assert!(calls.split(", ").all(is_queued), "{calls}");
    assert_eq!(calls.matches("cuLaunchKernel").count(), 2);
    Ok(())
}

#[test]
fn a_handle_on_a_known_context_is_free() -> Result {
    let device = stand_in!();
    for stream in [
        device.stream().clone(),
        device.stream().context().per_thread_stream(),
    ] {
        assert_eq!(
            warm(|| Cuda::from_stream(stream.clone()))?,
            (String::new(), 0)
        );
    }
    Ok(())
}

#[test]
fn the_pool_keeps_freed_memory() -> Result {
    let device = stand_in!();
    let (mut pool, mut threshold) = (std::ptr::null_mut(), 0_u64);
    let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: this attribute is a u64.
    unsafe {
        sys::cuDeviceGetMemPool(&mut pool, device.stream().context().cu_device()).result()?;
        sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?;
    }
    assert_eq!(threshold, u64::MAX);
    Ok(())
}

/// cudarc panics on a function that the driver lacks.
#[test]
fn every_function_that_is_called_has_been_looked_for() -> Result {
    stand_in!();
    let context = own_context()?;
    let (stream, other) = (context.new_stream()?, context.new_stream()?);
    let slice = other.clone_htod(&[1.0_f32])?;
    let (result, calls) = watch(|| {
        Cuda::new(1)?;
        Cuda::new(9).unwrap_err();
        let device = Cuda::from_stream(stream.clone())?;
        let (zero, one) = (
            Tensor::<f32, _>::zeros_on(&device, [1])?,
            vector(&device, &[1.0_f32])?,
        );
        device.scope(|scope| scope.view(&slice, [1])?.sub(&zero)?.sub(&one)?.to_vec())
    });
    assert_eq!(result?, [0.0]);
    let known: Vec<_> = DRIVER_FUNCTIONS
        .split(' ')
        .map(|name| name.trim_end_matches("_v2"))
        .collect();
    for call in calls.iter().filter(|call| call.starts_with("cu")) {
        assert!(known.contains(&call.split(' ').next().unwrap()), "{call}");
    }
    Ok(())
}

#[test]
fn threads_on_streams_of_one_context_load_a_kernel_once() -> Result {
    stand_in!();
    let context = own_context()?;
    let start = std::sync::Barrier::new(4);
    let work = |device: Cuda, value: f32| {
        let x = vector(&device, &[value; 100]).unwrap();
        start.wait();
        let (result, calls) = watch(|| (0..10).try_fold(x, |x, _| x.sub(1.0))?.into_vec());
        assert_eq!(result.unwrap(), [value - 10.0; 100]);
        calls
            .iter()
            .filter(|call| *call == "cuModuleLoadData")
            .count()
    };
    let devices: Vec<_> = (0..4)
        .map(|_| on_new_stream(&context))
        .collect::<Result<_>>()?;
    let loads: usize = std::thread::scope(|scope| {
        let spawn = |((_, device), value): (_, u8)| scope.spawn(move || work(device, value.into()));
        let threads: Vec<_> = devices.into_iter().zip(0..).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert_eq!(loads, 1);
    Ok(())
}

#[test]
fn threads_take_turns_on_two_gpus() -> Result {
    let devices = [stand_in!(), Cuda::new(1)?];
    let work = || {
        let mut tensors = devices
            .each_ref()
            .map(|device| vector(device, &[0.0_f32; 9]).unwrap());
        for turn in 0..21 {
            tensors[turn % 2] = tensors[turn % 2].sub(1.0).unwrap();
        }
        assert_eq!(
            tensors.map(|x| x.into_vec().unwrap()),
            [[-11.0; 9], [-10.0; 9]]
        );
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    Ok(())
}
