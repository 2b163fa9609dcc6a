//! What the GPU devices share.

mod cache;
#[cfg_attr(
    not(feature = "cuda"),
    allow(dead_code, reason = "wgpu has keys of its own")
)]
mod operands;
#[allow(dead_code)]
pub(crate) mod rows;
#[cfg(feature = "cuda")]
pub(crate) mod sum;

pub(crate) use cache::Cache;
#[cfg(feature = "cuda")]
pub(crate) use operands::Signature;
pub(crate) use operands::argument_item;
