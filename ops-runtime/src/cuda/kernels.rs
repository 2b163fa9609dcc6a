//! The kernels that a context has loaded.

use super::compile::{Compilation, Function};
use crate::error::Outcome;
use crate::gpu::Signature;
use opsmith_lang::DType;
use opsmith_lang::back::cuda::{Kernel, Traversal};

/// All that a kernel's source depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Op(Signature, Traversal),
    Sum(DType, DType),
}

/// A [`Kernel`] that is ready to launch.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    pub function: Function,
    pub words: usize,
    pub piece: usize,
    pub count_per_block: usize,
}

impl Loaded {
    pub fn new(kernel: Kernel, architecture: &str) -> Outcome<Self> {
        let compilation = Compilation::new(&kernel.source, architecture)?;
        Ok(Self {
            function: compilation.load(&kernel.entry_point)?,
            words: kernel.words,
            piece: kernel.piece,
            count_per_block: kernel.count_per_block,
        })
    }
}
