//! What the runtime needs of the driver's library and NVRTC's.

use crate::error::{Cause, Outcome};

/// All that the runtime calls, itself or through cudarc.
pub const DRIVER_FUNCTIONS: &str = "cuInit cuGetErrorString cuDeviceGet cuDeviceGetCount \
    cuDeviceGetAttribute cuDeviceGetMemPool cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 \
    cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuStreamSynchronize cuStreamIsCapturing \
    cuStreamWaitEvent cuEventCreate cuEventRecord cuEventDestroy_v2 cuMemPoolGetAttribute \
    cuMemPoolSetAttribute cuMemAlloc_v2 cuMemFree_v2 cuMemAllocAsync cuMemFreeAsync cuMemsetD8Async \
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuModuleLoadData cuModuleGetFunction cuLaunchKernel";

const NVRTC_FUNCTIONS: &str = "nvrtcVersion nvrtcCreateProgram nvrtcCompileProgram \
    nvrtcDestroyProgram nvrtcGetProgramLogSize nvrtcGetProgramLog nvrtcGetCUBINSize nvrtcGetCUBIN";

pub(super) struct Needed {
    what: &'static str,
    /// Those that cudarc tries, in its order.
    pub names: Vec<String>,
    functions: &'static str,
    cure: &'static str,
}

pub(super) fn needed() -> [Needed; 2] {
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
    [
        Needed {
            what: "the CUDA driver",
            names: driver,
            functions: DRIVER_FUNCTIONS,
            cure: "install NVIDIA's driver",
        },
        Needed {
            what: "NVRTC",
            names: nvrtc,
            functions: NVRTC_FUNCTIONS,
            cure: "install the CUDA toolkit or NVIDIA's wheel `nvidia-cuda-nvrtc`, and put its folder on the library path",
        },
    ]
}

impl Needed {
    pub fn not_found(&self) -> Cause {
        let Self { what, cure, .. } = self;
        let names = self.names.join(", ");
        Cause::Cuda(format!("{what} was not found (tried {names}): {cure}"))
    }

    pub fn check_functions(&self, has: impl Fn(&str) -> bool) -> Outcome<()> {
        match self.functions.split_whitespace().find(|name| !has(name)) {
            None => Ok(()),
            Some(function) => Err(Cause::Cuda(format!(
                "{} is too old, as it has no `{function}`: install one for CUDA 11.4 or later",
                self.what
            ))),
        }
    }
}
