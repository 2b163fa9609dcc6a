//! What a real driver lacks: functions with which a test watches calls and makes them fail.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};

use super::context::current_context;
use super::entry_point;
use crate::order::Order;
use crate::{Code, Result};

thread_local! {
    /// The calls since [`standInWatch`], a line each.
    static LOG: RefCell<Option<String>> = const { RefCell::new(None) };
    static FAILURE: RefCell<Option<(String, Code)>> = const { RefCell::new(None) };
}

/// Adds to the log. A thread that is ending may have lost its own.
fn log(parts: [&str; 2]) {
    _ = LOG.try_with(|log| {
        log.borrow_mut()
            .iter_mut()
            .for_each(|log| log.extend(parts))
    });
}

/// Logs a call, and fails it if a test asked for that.
pub(super) fn called(name: &str) -> Result {
    log(["\n", name]);
    let failure =
        FAILURE.try_with(|failure| failure.borrow_mut().take_if(|failure| failure.0 == name));
    match failure {
        Ok(Some((_, code))) => Err(code.because("the test asked for this")),
        _ => Ok(()),
    }
}

/// Adds a word to the last call's line.
pub(super) fn annotate(word: &str) {
    log([" ", word]);
}

/// Starts a log of this thread's calls.
#[unsafe(no_mangle)]
pub extern "C" fn standInWatch() {
    LOG.set(Some(String::new()));
}

/// Ends the log, gives as much of it as fits, and returns its whole length.
///
/// A line is a function's name without any `_v2`, and after `cuLaunchKernel` the kernel's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn standInCalls(buffer: *mut u8, capacity: usize) -> usize {
    let log = LOG.take().unwrap_or_default();
    let log = log.trim_start();
    // SAFETY: the caller's buffer holds `capacity` bytes.
    unsafe { buffer.copy_from(log.as_ptr(), log.len().min(capacity)) };
    log.len()
}

/// Makes this thread's next call of the driver's function `name` do nothing and return `code`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn standInFail(name: *const c_char, code: u32) {
    // SAFETY: the caller promises a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    FAILURE.set(Some((name.into(), Code::from_raw(code))));
}

/// Makes the current context treat a fault as a GPU does: the launch succeeds, and all later work fails.
#[unsafe(no_mangle)]
pub extern "C" fn standInDeferFaults() -> Code {
    entry_point("standInDeferFaults", || {
        current_context()?.state().defers_faults = true;
        Ok(())
    })
}

/// Makes the current context refuse any use of an allocation that isn't ordered after its last.
#[unsafe(no_mangle)]
pub extern "C" fn standInCheckOrder() -> Code {
    entry_point("standInCheckOrder", || {
        current_context()?.state().order = Some(Order::default());
        Ok(())
    })
}
