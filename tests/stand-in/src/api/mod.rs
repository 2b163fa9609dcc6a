//! The C interface: NVIDIA's functions, under their names and with their signatures.
//!
//! Work is done before the call that asks for it returns, unless its stream is being captured.
//! A failed call prints its cause to standard error, and leaves the context usable.
//!
//! # Safety
//!
//! Each `unsafe` function has the contract of its namesake in NVIDIA's documentation. Handles are
//! numbers that are looked up, so a bad one is an error and not undefined behaviour.

#![allow(non_snake_case, clippy::missing_safety_doc)]

mod context;
mod control;
mod device;
mod event;
mod graph;
mod handles;
mod image;
mod memory;
mod module;
pub mod nvrtc;
mod stream;

pub use context::*;
pub use control::*;
pub use device::*;
pub use event::*;
pub use graph::*;
pub use memory::*;
pub use module::*;
pub use stream::*;

use std::ffi::{CStr, c_char};
use std::io::Write;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Code, Result};

/// A context, stream, event, graph, module, function or memory pool. Pointer-sized, as in C.
pub type Handle = usize;

/// A pointer through which a function returns a value. As a reference, it needs no `unsafe`.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn put<T>(out: Out<T>, value: T) -> Result {
    out.ok_or_else(|| Code::InvalidValue.because("the pointer for the result is null"))?
        .write(value);
    Ok(())
}

/// Runs the body of an entry point, and keeps a panic from unwinding into the caller.
fn entry_point(name: &str, body: impl FnOnce() -> Result) -> Code {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        control::called(name).and_then(|()| body())
    }));
    match outcome.unwrap_or_else(|_| Err(Code::Unknown.because("the stand-in panicked"))) {
        Ok(()) => Code::Success,
        Err(error) => {
            report(&format!("{name}: {error}"));
            error.code
        }
    }
}

fn report(message: &str) {
    // One write keeps the lines together, and unlike `eprintln!` it can't panic.
    _ = std::io::stderr().write_all(format!("cuda-stand-in: {message}\n").as_bytes());
}

fn describe(code: u32) -> Result<(&'static CStr, &'static CStr)> {
    Code::describe(code)
        .ok_or_else(|| Code::InvalidValue.because(format!("unknown error code {code}")))
}

/// Gives the name of an error code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(code: u32, name: Out<*const c_char>) -> Code {
    entry_point("cuGetErrorName", || put(name, describe(code)?.0.as_ptr()))
}

/// Gives the meaning of an error code.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(code: u32, meaning: Out<*const c_char>) -> Code {
    entry_point("cuGetErrorString", || {
        put(meaning, describe(code)?.1.as_ptr())
    })
}
