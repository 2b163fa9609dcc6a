//! What the GPU devices share.

mod cache;
#[cfg_attr(
    not(feature = "cuda"),
    allow(dead_code, reason = "wgpu has keys of its own")
)]
mod operands;
pub(crate) mod sum;

pub(crate) use cache::Cache;
#[cfg(feature = "wgpu")]
pub(crate) use operands::KernelOperand;
#[cfg(feature = "cuda")]
pub(crate) use operands::Signature;
pub(crate) use operands::operands;
