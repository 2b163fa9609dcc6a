//! Contexts, and the one that is current on each thread.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use super::device::{DEVICES, device_index, require_initialized};
use super::graph::{self, Capture};
use super::handles::Handles;
use super::stream::StreamId;
use super::{Handle, Out, entry_point, put};
use crate::order::Order;
use crate::{Code, Result};

/// The handle of device 0's primary context. The other devices' follow it.
const FIRST_CONTEXT: Handle = 0x100;

static PRIMARY: LazyLock<[Arc<Context>; DEVICES]> =
    LazyLock::new(|| std::array::from_fn(Context::new));
static RETAINED: [AtomicUsize; DEVICES] = [const { AtomicUsize::new(0) }; DEVICES];
static CREATED: Handles<Arc<Context>> = Handles::new("context");

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

pub(super) struct Context {
    pub device: usize,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub captures: HashMap<StreamId, Capture>,
    /// Present once the order of streams is being checked.
    pub order: Option<Order<StreamId>>,
    pub defers_faults: bool,
    /// What every call fails with, after a deferred fault.
    pub fault: Option<Code>,
}

impl Context {
    fn new(device: usize) -> Arc<Self> {
        Arc::new(Self {
            device,
            state: Mutex::default(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Does nothing unless the order of streams is being checked.
    pub fn with_order<R>(&self, change: impl FnOnce(&mut Order<StreamId>) -> R) -> Option<R> {
        self.state().order.as_mut().map(change)
    }

    /// Checks that an object of the context `owner` is being used there.
    pub fn require_own(&self, owner: &Self, kind: &str) -> Result {
        if std::ptr::eq(self, owner) {
            return Ok(());
        }
        let cause = format!(
            "the {kind} belongs to another context, on device {}",
            owner.device
        );
        Err(Code::InvalidHandle.because(cause))
    }
}

pub(super) fn find_context(context: Handle) -> Result<Arc<Context>> {
    require_initialized()?;
    let device = context.wrapping_sub(FIRST_CONTEXT);
    match RETAINED.get(device).map(|count| count.load(SeqCst)) {
        Some(0) => Err(Code::ContextIsDestroyed.because("the context has been released")),
        Some(_) => Ok(PRIMARY[device].clone()),
        None if context == 0 => {
            Err(Code::InvalidContext.because("this thread has no current context"))
        }
        None => (CREATED.get(context)).map_err(|error| Code::InvalidContext.because(error.cause)),
    }
}

/// This thread's context, unless a fault has ruined it.
pub(super) fn current_context() -> Result<Arc<Context>> {
    let context = find_context(CURRENT.get())?;
    let fault = context.state().fault;
    fault.map_or(Ok(context), |code| {
        Err(code.because("an earlier kernel faulted"))
    })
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
            find_context(context)?;
        }
        CURRENT.set(context);
        Ok(())
    })
}

/// Gives the device of this thread's context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetDevice(device: Out<c_int>) -> Code {
    entry_point("cuCtxGetDevice", || {
        put(device, current_context()?.device as c_int)
    })
}

/// Waits for all of the context's work, which can't be done while any is being captured.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Code {
    entry_point("cuCtxSynchronize", || {
        let context = current_context()?;
        graph::refuse_if(&context, |_, _| true)?;
        context.with_order(Order::host_waits_for_all);
        Ok(())
    })
}

/// Makes a context that isn't the primary one, and makes it current.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxCreate_v4(
    context: Out<Handle>,
    _parameters: *const c_void,
    _flags: u32,
    device: c_int,
) -> Code {
    entry_point("cuCtxCreate", || {
        CURRENT.set(CREATED.insert(Context::new(device_index(device)?)));
        put(context, CURRENT.get())
    })
}

/// Destroys what [`cuCtxCreate_v4`] gave.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxDestroy_v2(context: Handle) -> Code {
    entry_point("cuCtxDestroy", || {
        CREATED.remove(context)?;
        if CURRENT.get() == context {
            CURRENT.set(0);
        }
        Ok(())
    })
}
