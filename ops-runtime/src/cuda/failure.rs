//! The driver's errors, each with its cure.

use crate::error::{Cause, ErrorKind};
use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// Describes a driver's error while trying to do `what`.
pub(super) fn failed(what: &'static str) -> impl Fn(DriverError) -> Cause {
    move |error| {
        let text = error.error_string().map(|text| text.to_string_lossy());
        let kind = match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Device,
        };
        Cause::Gpu(
            kind,
            format!(
                "CUDA couldn't {what}: {} ({:?}). {}",
                text.unwrap_or_default(),
                error.0,
                cure(error.0)
            ),
        )
    }
}

pub(super) const FREE_MEMORY: &str =
    "Drop tensors that are no longer needed, use smaller ones, or stop other programs on the GPU";

fn cure(code: CUresult) -> &'static str {
    use CUresult::*;
    match code {
        CUDA_ERROR_OUT_OF_MEMORY => FREE_MEMORY,
        CUDA_ERROR_NO_DEVICE => {
            "Check that `nvidia-smi` lists a GPU, and that CUDA_VISIBLE_DEVICES doesn't hide it"
        }
        CUDA_ERROR_STUB_LIBRARY => {
            "This is the toolkit's stub of the driver: take its `stubs` folder off the library path"
        }
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH | CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            "The driver's library doesn't match its kernel module: restart the machine, or install the driver again"
        }
        CUDA_ERROR_DEVICE_UNAVAILABLE => {
            "Another program has the GPU to itself: stop it, or use another GPU"
        }
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION
        | CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_NO_BINARY_FOR_GPU
        | CUDA_ERROR_INVALID_SOURCE => {
            "Update the driver, or use an NVRTC no newer than the CUDA version that `nvidia-smi` shows"
        }
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
            "The kernel needs more than this GPU has: split the op into smaller ones"
        }
        CUDA_ERROR_LAUNCH_TIMEOUT => {
            "A kernel ran for longer than a GPU with a display allows. Restart the process, and look for a `while` that doesn't end"
        }
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_LAUNCH_FAILED => {
            "A kernel faulted, perhaps an earlier one, and the context is lost: restart the process. \
             Check any pointer given to `from_raw_parts`, and set CUDA_LAUNCH_BLOCKING=1 to find the call"
        }
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
        | CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
        | CUDA_ERROR_STREAM_CAPTURE_ISOLATION
        | CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => {
            "A graph is being captured: end the capture, and capture only `_into` and in-place calls that have run before"
        }
        _ => "Check the GPU with `nvidia-smi`, and look for Xid errors in the kernel's log",
    }
}
