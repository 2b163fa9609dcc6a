//! Looks for the driver and NVRTC before cudarc does, since it panics when one is missing, or
//! lacks a function.

use crate::error::{Cause, Outcome};
use libloading::Library;

/// All that the runtime calls, itself or through cudarc.
pub const DRIVER_FUNCTIONS: &str = "cuInit cuGetErrorString cuDeviceGet cuDeviceGetCount \
    cuDeviceGetAttribute cuDeviceGetMemPool cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 \
    cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuStreamSynchronize cuStreamIsCapturing \
    cuStreamWaitEvent cuEventCreate cuEventRecord cuEventDestroy_v2 cuMemPoolGetAttribute \
    cuMemPoolSetAttribute cuMemAlloc_v2 cuMemFree_v2 cuMemAllocAsync cuMemFreeAsync cuMemsetD8Async \
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuModuleLoadData cuModuleGetFunction cuLaunchKernel";

const NVRTC_FUNCTIONS: &str = "nvrtcVersion nvrtcCreateProgram nvrtcCompileProgram \
    nvrtcDestroyProgram nvrtcGetProgramLogSize nvrtcGetProgramLog nvrtcGetCUBINSize nvrtcGetCUBIN";

/// Fails unless both libraries load under one of the names that cudarc tries, in its order.
pub(super) fn probe() -> Outcome<()> {
    let major = cudarc::driver::sys::CUDA_VERSION / 1000;
    let (driver, nvrtc): (Vec<String>, _) = if cfg!(windows) {
        (
            vec!["nvcuda.dll".into()],
            vec!["nvrtc.dll".into(), format!("nvrtc64_{major}0_0.dll")],
        )
    } else {
        let versions = [
            String::new(),
            format!(".{major}"),
            ".12".into(),
            ".11".into(),
        ];
        let mut names: Vec<_> = versions
            .iter()
            .map(|version| format!("libnvrtc.so{version}"))
            .collect();
        names.dedup();
        (vec!["libcuda.so".into(), "libcuda.so.1".into()], names)
    };
    load(
        "the CUDA driver",
        &driver,
        DRIVER_FUNCTIONS,
        "install NVIDIA's driver",
    )?;
    load(
        "NVRTC",
        &nvrtc,
        NVRTC_FUNCTIONS,
        "install the CUDA toolkit or NVIDIA's wheel `nvidia-cuda-nvrtc`, and put its folder on the library path",
    )
}

fn load(what: &str, names: &[String], functions: &str, cure: &str) -> Outcome<()> {
    // SAFETY: loading runs only the initialisers of NVIDIA's library, which cudarc is about to run.
    let library = names
        .iter()
        .find_map(|name| unsafe { Library::new(name) }.ok());
    let library = library.ok_or_else(|| {
        Cause::Cuda(format!(
            "{what} was not found (tried {}): {cure}",
            names.join(", ")
        ))
    })?;
    // SAFETY: the address is only looked up.
    let lacks = |name: &&str| unsafe { library.get::<*const ()>(*name) }.is_err();
    if let Some(function) = functions.split_whitespace().find(lacks) {
        return Err(Cause::Cuda(format!(
            "{what} is too old, as it has no `{function}`: install one for CUDA 11.4 or later"
        )));
    }
    // Unloading it would only make cudarc load it again.
    std::mem::forget(library);
    Ok(())
}
