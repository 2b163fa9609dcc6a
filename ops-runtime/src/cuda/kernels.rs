//! The kernels that a context has loaded.

use super::driver::Function;
use crate::error::Outcome;
use crate::gpu::rows::RowSignature;
use crate::gpu::{Cache, Signature};
use opsmith_lang::back::Arguments;
use opsmith_lang::back::cuda::{RowTraversal, Share, Traversal};
use std::sync::Arc;

/// Each key is all that a kernel's source depends on.
#[derive(Default)]
pub(super) struct Kernels {
    pub elementwise: Cache<(Signature, Traversal), Elementwise>,
    pub rows: Cache<(RowSignature, RowTraversal), Loaded>,
    /// What a thread of a kernel over rows would hold, which is needed to choose among them.
    pub shares: Cache<(RowSignature, RowTraversal), Share>,
}

/// A kernel that is ready to launch.
#[derive(Clone)]
pub(super) struct Loaded {
    pub function: Function,
    pub arguments: Arc<Arguments>,
}

/// A loaded [`Kernel`](opsmith_lang::back::cuda::Kernel).
#[derive(Clone)]
pub(super) struct Elementwise {
    pub loaded: Loaded,
    pub piece: usize,
    pub count_per_block: usize,
}

impl super::Cuda {
    /// Compiles and loads a new kernel. The context is current.
    pub(super) fn load(&self, source: &str, name: &str, arguments: Arguments) -> Outcome<Loaded> {
        self.stream.refuse_capture("load a new kernel")?;
        Ok(Loaded {
            function: self.context.compiler.load(source, name)?,
            arguments: Arc::new(arguments),
        })
    }
}
