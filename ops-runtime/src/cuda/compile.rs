//! Compiles a kernel with NVRTC and loads it. It is machine code: a driver refuses PTX from a newer NVRTC.

use super::disk::Entry;
use super::failure::failed;
use crate::Result;
use crate::error::{Cause, During, Outcome};
use cudarc::driver::{result::module, sys::CUfunction};
use cudarc::nvrtc::result::{self as nvrtc, NvrtcError};
use cudarc::nvrtc::sys::{self, nvrtcResult};
use std::ffi::{CStr, CString};

/// These keep IEEE arithmetic, and so the CPU's bits.
const OPTIONS: &str = "--std=c++17 --fmad=false --ftz=false --prec-div=true --prec-sqrt=true";

/// A kernel's entry point. It is never unloaded, and so lasts as long as its context.
#[derive(Clone, Copy)]
pub(super) struct Function(pub CUfunction);

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// All that a cubin depends on.
pub(super) struct Compilation<'c> {
    source: &'c str,
    architecture: &'c str,
    version: (i32, i32),
}

impl<'c> Compilation<'c> {
    pub fn new(source: &'c str, architecture: &'c str) -> Outcome<Self> {
        let mut version = (0, 0);
        // SAFETY: it only writes the two numbers.
        let asked = unsafe { sys::nvrtcVersion(&mut version.0, &mut version.1) };
        asked.result().map_err(refused)?;
        Ok(Self {
            source,
            architecture,
            version,
        })
    }

    /// Loads the kernel into the current context, from the cache on disk if it is there.
    pub fn load(&self, entry_point: &str) -> Outcome<Function> {
        // SAFETY: the image is whole, as NVRTC made it: an entry on disk has passed its checksum.
        let load = |cubin: Vec<u8>| unsafe { module::load_data(cubin.as_ptr().cast()) };
        let entry = Entry::of(&self.identity());
        let module = match entry.as_ref().and_then(Entry::read).map(load) {
            Some(Ok(module)) => module,
            _ => {
                let cubin = self.run()?;
                // A cache that can't be written costs only the time to compile again.
                let _ = entry.map(|entry| entry.write(&cubin));
                load(cubin).map_err(failed("load a kernel"))?
            }
        };
        let name = CString::new(entry_point).expect("an identifier has no NUL");
        // SAFETY: the module was just loaded.
        let function = unsafe { module::get_function(module, name) };
        function.map(Function).map_err(failed("find a kernel"))
    }

    /// Equal only for compilations that give the same cubin.
    fn identity(&self) -> String {
        format!(
            "NVRTC {:?}\n{}\n{}",
            self.version,
            self.options(),
            self.source
        )
    }

    fn options(&self) -> String {
        format!("{OPTIONS} -w --gpu-architecture={}", self.architecture)
    }

    fn run(&self) -> Outcome<Vec<u8>> {
        let source = CString::new(self.source).expect("generated source has no NUL");
        let program = nvrtc::create_program(&source, Some(c"opsmith.cu"));
        let program = Program(program.map_err(refused)?);
        let options = self.options();
        let options: Vec<_> = options.split(' ').collect();
        // SAFETY: the program and its source are alive.
        let compiled = unsafe { nvrtc::compile_program(program.0, &options) };
        compiled.map_err(|error| self.failure(error, &program.log()))?;
        program.cubin().map_err(refused)
    }

    fn failure(&self, error: NvrtcError, log: &str) -> Cause {
        let cure = match error.0 {
            nvrtcResult::NVRTC_ERROR_INVALID_OPTION => {
                "It is too old or too new for this GPU: install one that supports it"
            }
            nvrtcResult::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE => {
                "Put its library `nvrtc-builtins` on the library path too"
            }
            _ => "Try a newer NVRTC, and if that fails too, report this to opsmith",
        };
        Cause::Cuda(format!(
            "NVRTC {}.{} couldn't compile for {} ({:?}). {cure}\n{log}",
            self.version.0, self.version.1, self.architecture, error.0
        ))
    }
}

fn refused(error: NvrtcError) -> Cause {
    Cause::Cuda(format!(
        "NVRTC failed ({:?}). Check that it is installed whole, and that memory isn't short",
        error.0
    ))
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn log(&self) -> String {
        // SAFETY: the program is alive.
        let log = unsafe { nvrtc::get_program_log(self.0) }.unwrap_or_default();
        let log: Vec<u8> = log.iter().map(|letter| letter.to_ne_bytes()[0]).collect();
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
        log.to_string_lossy().into_owned()
    }

    fn cubin(&self) -> Result<Vec<u8>, NvrtcError> {
        let mut size = 0;
        // SAFETY: the program is alive, and the cubin has the size that NVRTC gave.
        unsafe {
            sys::nvrtcGetCUBINSize(self.0, &mut size).result()?;
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()).result()?;
            Ok(cubin)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again. cudarc's wrapper would have NVRTC
        // write through a shared reference.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

/// Compiles `source` as a kernel would be for a GPU of this architecture, such as `sm_90`.
pub fn compile_cubin(source: &str, architecture: &str) -> Result<Vec<u8>> {
    super::driver::probe()
        .and_then(|()| Compilation::new(source, architecture)?.run())
        .during("compile_cubin")
}
