//! Opens NVIDIA's libraries, by whichever names they are installed under.

use crate::error::{Cause, Outcome};
use libloading::Library;

/// All that the runtime calls, itself or through cudarc.
pub const DRIVER_FUNCTIONS: &str = "cuInit cuDriverGetVersion cuGetErrorString cuDeviceGet cuDeviceGetCount \
    cuDeviceGetAttribute cuDeviceGetMemPool cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 \
    cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuStreamSynchronize cuStreamIsCapturing \
    cuStreamWaitEvent cuEventCreate cuEventRecord cuEventDestroy_v2 cuMemPoolGetAttribute \
    cuMemPoolSetAttribute cuMemAlloc_v2 cuMemFree_v2 cuMemAllocAsync cuMemFreeAsync cuMemsetD8Async \
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuModuleLoadData cuModuleGetFunction cuLaunchKernel";

/// Those that cudarc tries, in its order.
const DRIVER_NAMES: &[&str] = match cfg!(windows) {
    true => &["nvcuda.dll"],
    false => &["libcuda.so", "libcuda.so.1"],
};

/// The toolkit's own, and then the newest first. Every NVRTC from 11.2 to 11.8 has one name.
pub(super) const NVRTC_NAMES: &[&str] = match cfg!(windows) {
    true => &[
        "nvrtc.dll",
        "nvrtc64_130_0.dll",
        "nvrtc64_120_0.dll",
        "nvrtc64_112_0.dll",
    ],
    false => &[
        "libnvrtc.so",
        "libnvrtc.so.13",
        "libnvrtc.so.12",
        "libnvrtc.so.11.2",
    ],
};

pub(super) fn open(name: &str) -> Option<Library> {
    // SAFETY: loading runs only the initialisers of NVIDIA's library.
    unsafe { Library::new(name) }.ok()
}

/// # Safety
/// `F` is the type of a pointer to the function, and isn't called once the library is dropped.
pub(super) unsafe fn function<F: Copy>(library: &Library, what: &str, name: &str) -> Outcome<F> {
    // SAFETY: the caller's promise.
    let found = unsafe { library.get::<F>(name) };
    found.map(|symbol| *symbol).map_err(|_| {
        Cause::device(format!(
            "{what} is too old, as it has no `{name}`: install one for CUDA 11.4 or later"
        ))
    })
}

/// Looks for the driver before cudarc does, since that panics if it is missing, or lacks a function.
pub(super) fn find_driver() -> Outcome<()> {
    const WHAT: &str = "the CUDA driver";
    let library = DRIVER_NAMES.iter().find_map(|name| open(name));
    let library = library.ok_or_else(|| {
        let names = DRIVER_NAMES.join(", ");
        Cause::device(format!(
            "{WHAT} was not found (tried {names}): install NVIDIA's driver"
        ))
    })?;
    for name in DRIVER_FUNCTIONS.split_whitespace() {
        // SAFETY: the address is only looked up.
        unsafe { function::<*const ()>(&library, WHAT, name) }?;
    }
    // Unloading it would only make cudarc load it again.
    std::mem::forget(library);
    Ok(())
}
