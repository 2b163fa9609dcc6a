//! Looks for the driver and NVRTC before cudarc does, since it panics when one is missing.

use crate::error::{Cause, Outcome};
use libloading::Library;

/// Fails unless both libraries load under one of the names that cudarc tries.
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
    load("the CUDA driver", &driver, "install NVIDIA's driver")?;
    load(
        "NVRTC",
        &nvrtc,
        "install the CUDA toolkit or NVIDIA's wheel `nvidia-cuda-nvrtc`, and put its folder on the library path",
    )
}

fn load(what: &str, names: &[String], cure: &str) -> Outcome<()> {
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
    // Unloading it would only make cudarc load it again.
    std::mem::forget(library);
    Ok(())
}
