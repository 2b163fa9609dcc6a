//! Allocation, copies and memory pools.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::{current_context, find_context};
use super::device::{DEVICES, device_index};
use super::graph::refuse_on_capturing_thread;
use super::stream::Stream;
use super::{Handle, Out, entry_point, put};
use crate::{Code, Result, memory};

/// The handle of device 0's pool. The other devices' follow it.
const FIRST_POOL: Handle = 0x200;

const POOL_RELEASE_THRESHOLD: u32 = 4;

static RELEASE_THRESHOLDS: [AtomicU64; DEVICES] = [const { AtomicU64::new(0) }; DEVICES];

/// Allocates at least one byte.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Code {
    entry_point("cuMemAlloc", || {
        let context = current_context()?;
        refuse_on_capturing_thread(&context)?;
        match size {
            0 => Err(Code::InvalidValue.because("the size is 0")),
            _ => put(address, memory::allocate(context.device, size)?),
        }
    })
}

/// Allocates, or for no bytes, gives null.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocAsync(address: Out<u64>, size: usize, stream: Handle) -> Code {
    entry_point("cuMemAllocAsync", || {
        let stream = Stream::find(stream)?;
        if size == 0 {
            return put(address, 0);
        }
        stream.run(|| {
            let start = memory::allocate(stream.context.device, size)?;
            stream.with_capture(|capture| capture.allocated(start));
            put(address, start)
        })
    })
}

/// Frees an allocation, or ignores null.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Code {
    entry_point("cuMemFree", || {
        let stream = Stream::find(0)?;
        refuse_on_capturing_thread(&stream.context)?;
        free(&stream, address)
    })
}

/// As [`cuMemFree_v2`], in a stream's order.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Code {
    entry_point("cuMemFreeAsync", || free(&Stream::find(stream)?, address))
}

fn free(stream: &Stream, address: u64) -> Result {
    if address == 0 {
        return Ok(());
    }
    let device = stream.context.device;
    let captured = stream.with_capture(|capture| capture.free(device, address));
    captured.unwrap_or_else(|| stream.run(|| memory::free(device, address)))
}

/// Gives the free and the total bytes of the current device.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Code {
    entry_point("cuMemGetInfo", || {
        put(
            free,
            memory::CAPACITY - memory::used(current_context()?.device),
        )?;
        put(total, memory::CAPACITY)
    })
}

/// As [`cuMemcpyHtoDAsync_v2`] on the null stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const u8, size: usize) -> Code {
    // SAFETY: the two have the same contract.
    unsafe { cuMemcpyHtoDAsync_v2(to, from, size, 0) }
}

/// Copies from the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: *const u8,
    size: usize,
    stream: Handle,
) -> Code {
    entry_point("cuMemcpyHtoDAsync", || {
        let stream = Stream::find(stream)?;
        stream.refuse_capture()?;
        if size == 0 {
            return Ok(());
        }
        require_host_memory(from)?;
        // SAFETY: the pointer is not null, and the caller promises `size` bytes behind it.
        let bytes = unsafe { std::slice::from_raw_parts(from, size) };
        stream.run(|| memory::write(stream.context.device, to, bytes))
    })
}

/// As [`cuMemcpyDtoHAsync_v2`] on the null stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize) -> Code {
    // SAFETY: the two have the same contract.
    unsafe { cuMemcpyDtoHAsync_v2(to, from, size, 0) }
}

/// Copies to the host, and fails if any byte is unwritten.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut u8,
    from: u64,
    size: usize,
    stream: Handle,
) -> Code {
    entry_point("cuMemcpyDtoHAsync", || {
        let stream = Stream::find(stream)?;
        stream.refuse_capture()?;
        stream.run(|| {
            let bytes = memory::read(stream.context.device, from, size)?;
            if size > 0 {
                require_host_memory(to)?;
                // SAFETY: the pointer is not null, and the caller promises room for `size` bytes.
                unsafe { to.copy_from(bytes.as_ptr(), size) };
            }
            Ok(())
        })
    })
}

fn require_host_memory(pointer: *const u8) -> Result {
    match pointer.is_null() {
        true => Err(Code::InvalidValue.because("the host pointer is null")),
        false => Ok(()),
    }
}

/// As [`cuMemcpyDtoDAsync_v2`] on the null stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, size: usize) -> Code {
    cuMemcpyDtoDAsync_v2(to, from, size, 0)
}

/// Copies within the current device.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Code {
    entry_point("cuMemcpyDtoDAsync", || {
        let stream = Stream::find(stream)?;
        let device = stream.context.device;
        stream.queue(move || memory::copy((device, to), (device, from), size))
    })
}

/// Copies between devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyPeerAsync(
    to: u64,
    to_context: Handle,
    from: u64,
    from_context: Handle,
    size: usize,
    stream: Handle,
) -> Code {
    entry_point("cuMemcpyPeerAsync", || {
        let to = (find_context(to_context)?.device, to);
        let from = (find_context(from_context)?.device, from);
        Stream::find(stream)?.queue(move || memory::copy(to, from, size))
    })
}

/// As [`cuMemsetD8Async`] on the null stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8_v2(address: u64, value: u8, size: usize) -> Code {
    cuMemsetD8Async(address, value, size, 0)
}

/// Sets bytes to one value.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(address: u64, value: u8, size: usize, stream: Handle) -> Code {
    entry_point("cuMemsetD8Async", || {
        let stream = Stream::find(stream)?;
        let device = stream.context.device;
        stream.queue(move || memory::fill(device, address, size, value))
    })
}

/// Gives a device's only pool.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: c_int) -> Code {
    cuDeviceGetMemPool(pool, device)
}

/// As [`cuDeviceGetDefaultMemPool`].
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetMemPool(pool: Out<Handle>, device: c_int) -> Code {
    entry_point("cuDeviceGetMemPool", || {
        put(pool, FIRST_POOL + device_index(device)?)
    })
}

/// Sets a pool's release threshold, which is remembered and has no effect.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: Option<&u64>) -> Code {
    entry_point("cuMemPoolSetAttribute", || {
        let threshold = release_threshold(pool, attribute)?;
        threshold.store(
            *value.ok_or_else(|| Code::InvalidValue.because("the value is null"))?,
            Relaxed,
        );
        Ok(())
    })
}

/// Gives a pool's release threshold.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u64>) -> Code {
    entry_point("cuMemPoolGetAttribute", || {
        put(value, release_threshold(pool, attribute)?.load(Relaxed))
    })
}

fn release_threshold(pool: Handle, attribute: u32) -> Result<&'static AtomicU64> {
    if attribute != POOL_RELEASE_THRESHOLD {
        return Err(Code::NotSupported.because(format!("unknown attribute {attribute}")));
    }
    let threshold = RELEASE_THRESHOLDS.get(pool.wrapping_sub(FIRST_POOL));
    threshold.ok_or_else(|| Code::InvalidValue.because(format!("{pool:#x} is not a memory pool")))
}
