//! The kernels that a context has loaded.

use super::compile::{Compilation, Function};
use crate::error::Outcome;
use crate::gpu::Signature;
use opsmith_lang::DType;
use opsmith_lang::back::Arguments;
use opsmith_lang::back::cuda::{Kernel, Traversal};
use std::sync::Arc;

/// All that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Op(Signature, Traversal),
    Sum(DType, DType),
}

/// A [`Kernel`] that is ready to launch.
#[derive(Clone)]
pub(super) struct Loaded {
    pub function: Function,
    pub arguments: Arc<Arguments>,
    pub piece: usize,
    pub count_per_block: usize,
}

impl Loaded {
    pub fn new(kernel: Kernel, architecture: &str) -> Outcome<Self> {
        let compilation = Compilation::new(&kernel.source, architecture)?;
        Ok(Self {
            function: compilation.load(&kernel.entry_point)?,
            arguments: Arc::new(kernel.arguments),
            piece: kernel.piece,
            count_per_block: kernel.count_per_block,
        })
    }
}
