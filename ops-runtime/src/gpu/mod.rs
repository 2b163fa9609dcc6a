//! What the GPU devices share.

mod cache;
#[cfg_attr(
    not(feature = "cuda"),
    allow(dead_code, reason = "wgpu has keys of its own")
)]
mod operands;
pub(crate) mod rows;

pub(crate) use cache::Cache;
pub(crate) use operands::argument_item;
#[cfg(feature = "cuda")]
pub(crate) use operands::{Signature, address};
