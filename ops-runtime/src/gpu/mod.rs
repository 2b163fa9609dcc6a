//! What the GPU devices share.

mod cache;
#[cfg_attr(
    not(feature = "cuda"),
    allow(dead_code, reason = "wgpu has keys of its own")
)]
mod operands;
pub(crate) mod sum;

pub(crate) use cache::Cache;
pub(crate) use operands::{KernelOperand, argument_item, slots};
#[cfg(feature = "cuda")]
pub(crate) use operands::{Signature, operands};
