//! Each device's primary context, and the one that is current on each thread.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::device::{DEVICES, device_index, require_initialized};
use super::{Handle, Out, entry_point, put};
use crate::{Code, Result};

/// The handle of device 0's context. The other devices' follow it.
const FIRST_CONTEXT: Handle = 0x100;

static RETAINED: [AtomicUsize; DEVICES] = [const { AtomicUsize::new(0) }; DEVICES];

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

pub(super) fn context_device(context: Handle) -> Result<usize> {
    require_initialized()?;
    let device = context.wrapping_sub(FIRST_CONTEXT);
    match RETAINED.get(device).map(|count| count.load(SeqCst)) {
        Some(0) => Err(Code::ContextIsDestroyed.because("the context has been released")),
        Some(_) => Ok(device),
        None if context == 0 => {
            Err(Code::InvalidContext.because("this thread has no current context"))
        }
        None => Err(Code::InvalidContext.because(format!("{context:#x} is not a context"))),
    }
}

pub(super) fn current_device() -> Result<usize> {
    context_device(CURRENT.get())
}

/// Gives a device's primary context, without making it current.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) -> Code {
    entry_point("cuDevicePrimaryCtxRetain", || {
        let device = device_index(device)?;
        put(context, FIRST_CONTEXT + device)?;
        RETAINED[device].fetch_add(1, SeqCst);
        Ok(())
    })
}

/// Undoes one [`cuDevicePrimaryCtxRetain`].
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Code {
    entry_point("cuDevicePrimaryCtxRelease", || {
        match RETAINED[device_index(device)?]
            .fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1))
        {
            Ok(_) => Ok(()),
            Err(_) => Err(Code::InvalidContext.because("the context is not retained")),
        }
    })
}

/// Gives this thread's context, or null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Code {
    entry_point("cuCtxGetCurrent", || {
        require_initialized()?;
        put(context, CURRENT.get())
    })
}

/// Sets this thread's context, or with null, clears it.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Code {
    entry_point("cuCtxSetCurrent", || {
        if context != 0 {
            context_device(context)?;
        }
        CURRENT.set(context);
        Ok(())
    })
}

/// Gives the device of this thread's context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetDevice(device: Out<c_int>) -> Code {
    entry_point("cuCtxGetDevice", || put(device, current_device()? as c_int))
}

/// Checks that there is a context; its work is done already.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Code {
    entry_point("cuCtxSynchronize", || current_device().map(drop))
}
