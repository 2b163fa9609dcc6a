//! Compiles each kernel once for a device, with NVRTC.

use super::{Cuda, failed};
use crate::error::{Cause, Outcome};
use cudarc::driver::CudaFunction;
use cudarc::nvrtc::{Ptx, result as nvrtc, sys};
use opsmith_lang::DType;
use opsmith_lang::back::Spec;
use opsmith_lang::back::cuda::{Kernel, Traversal};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex, PoisonError};

/// These keep IEEE arithmetic, and so the CPU's bits.
const OPTIONS: [&str; 5] = [
    "--std=c++17",
    "--fmad=false",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
];

/// All that a kernel's source depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// The op is known by the address of its `static`.
    Op(usize, Spec, Traversal),
    Sum(DType, DType),
}

/// A kernel that is ready to launch.
#[derive(Clone)]
pub(super) struct Loaded {
    pub function: CudaFunction,
    pub elements_per_thread: usize,
}

/// Each entry has its own lock, so that threads wait only for a kernel that they need.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Key, Arc<Mutex<Option<Loaded>>>>>);

impl Cuda {
    /// The kernel for `key`, which `write` gives if it is new.
    pub(super) fn kernel(&self, key: Key, write: impl FnOnce() -> Kernel) -> Outcome<Loaded> {
        let entry = self
            .0
            .kernels
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone();
        let mut entry = entry.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = &*entry {
            return Ok(loaded.clone());
        }
        let Kernel {
            source,
            entry_point,
            elements_per_thread,
        } = write();
        // A driver refuses PTX from a newer NVRTC, but loads its machine code.
        let cubin = Ptx::from_binary(compile(&source, &self.0.architecture)?);
        let module = self
            .0
            .stream
            .context()
            .load_module(cubin)
            .map_err(failed("load a kernel"))?;
        let function = module
            .load_function(&entry_point)
            .map_err(failed("find a kernel"))?;
        Ok(entry
            .insert(Loaded {
                function,
                elements_per_thread,
            })
            .clone())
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
