//! Finds a kernel: in memory, or else on disk, or else by compiling it.

use super::compile::Compilation;
use super::disk::Entry;
use super::{Cuda, failed};
use crate::error::Outcome;
use crate::gpu::Signature;
use cudarc::driver::result::module;
use cudarc::driver::sys::{CUfunction, CUmodule};
use opsmith_lang::DType;
use opsmith_lang::back::Arguments;
use opsmith_lang::back::cuda::{Kernel, Traversal};
use std::ffi::CString;
use std::sync::Arc;

/// All that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Op(Signature, Traversal),
    Sum(DType, DType),
}

/// A [`Kernel`] that is ready to launch. It is never unloaded, and so lasts as long as its context.
#[derive(Clone)]
pub(super) struct Loaded {
    pub function: CUfunction,
    pub arguments: Arc<Arguments>,
    pub piece: usize,
    pub count_per_block: usize,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Cuda {
    /// The kernel for `key`, which `write` gives if it is new. The context is current.
    pub(super) fn kernel(&self, key: &Key, write: impl FnOnce() -> Kernel) -> Outcome<Loaded> {
        self.context.kernels.get(key, || {
            self.refuse_capture("load a new kernel")?;
            let kernel = write();
            let module = module(&Compilation::new(
                &kernel.source,
                &self.context.architecture,
            )?)?;
            let name = CString::new(kernel.entry_point).expect("an identifier has no NUL");
            // SAFETY: the module was just loaded.
            let function = unsafe { module::get_function(module, name) };
            Ok(Loaded {
                function: function.map_err(failed("find a kernel"))?,
                arguments: Arc::new(kernel.arguments),
                piece: kernel.piece,
                count_per_block: kernel.count_per_block,
            })
        })
    }
}

fn module(compilation: &Compilation) -> Outcome<CUmodule> {
    // SAFETY: the image is whole, as NVRTC made it: an entry on disk has passed its checksum.
    let load = |cubin: &[u8]| unsafe { module::load_data(cubin.as_ptr().cast()) };
    let entry = Entry::of(&compilation.identity());
    if let Some(Ok(module)) = entry
        .as_ref()
        .and_then(Entry::read)
        .map(|cubin| load(&cubin))
    {
        return Ok(module);
    }
    let cubin = compilation.run()?;
    if let Some(entry) = entry {
        // A cache that can't be written costs only the time to compile again.
        let _ = entry.write(&cubin);
    }
    load(&cubin).map_err(failed("load a kernel"))
}
