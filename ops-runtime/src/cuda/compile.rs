//! Compiles each kernel once for a device, with NVRTC.

use super::{Cuda, failed};
use crate::error::{Cause, Outcome};
use crate::gpu::Signature;
use cudarc::driver::result::module;
use cudarc::driver::sys::CUfunction;
use cudarc::nvrtc::{result as nvrtc, sys};
use opsmith_lang::DType;
use opsmith_lang::back::cuda::{Kernel, Traversal};
use std::ffi::{CStr, CString};

/// These keep IEEE arithmetic, and so the CPU's bits.
const OPTIONS: [&str; 5] = [
    "--std=c++17",
    "--fmad=false",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
];

/// All that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Op(Signature, Traversal),
    Sum(DType, DType),
}

/// A kernel that is ready to launch. It is never unloaded, and so lasts as long as its context.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    pub function: CUfunction,
    pub elements_per_thread: usize,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Cuda {
    /// The kernel for `key`, which `write` gives if it is new. The context is current.
    pub(super) fn kernel(&self, key: &Key, write: impl FnOnce() -> Kernel) -> Outcome<Loaded> {
        self.context.kernels.get(key, || {
            let kernel = write();
            // A driver refuses PTX from a newer NVRTC, but loads its machine code.
            let cubin = compile(&kernel.source, &self.context.architecture)?;
            let name = CString::new(kernel.entry_point).expect("an identifier has no NUL");
            // SAFETY: the image is NVRTC's, whole.
            let module = unsafe { module::load_data(cubin.as_ptr().cast()) }
                .map_err(failed("load a kernel"))?;
            // SAFETY: the module was just loaded.
            let function =
                unsafe { module::get_function(module, name) }.map_err(failed("find a kernel"))?;
            Ok(Loaded {
                function,
                elements_per_thread: kernel.elements_per_thread,
            })
        })
    }
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again.
        let _ = unsafe { nvrtc::destroy_program(self.0) };
    }
}

fn compile(source: &str, architecture: &str) -> Outcome<Vec<u8>> {
    let refused = |error: nvrtc::NvrtcError| Cause::Cuda(format!("NVRTC failed: {:?}", error.0));
    let source = CString::new(source).expect("generated source has no NUL");
    let program = Program(nvrtc::create_program(&source, Some(c"opsmith.cu")).map_err(refused)?);
    let target = format!("--gpu-architecture={architecture}");
    let options: Vec<_> = OPTIONS.into_iter().chain([target.as_str()]).collect();
    // SAFETY: the program and its source are alive, the log ends in a NUL, and the cubin has the size that NVRTC gave.
    unsafe {
        if let Err(error) = nvrtc::compile_program(program.0, &options) {
            let log = nvrtc::get_program_log(program.0)
                .ok()
                .filter(|log| !log.is_empty());
            let log = log
                .map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned())
                .unwrap_or_default();
            return Err(Cause::Cuda(format!(
                "NVRTC couldn't compile for {architecture} ({:?}); is it too old or too new for this GPU?\n{log}",
                error.0
            )));
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &mut size)
            .result()
            .map_err(refused)?;
        let mut cubin = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program.0, cubin.as_mut_ptr().cast())
            .result()
            .map_err(refused)?;
        Ok(cubin)
    }
}
