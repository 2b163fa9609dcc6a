//! What the GPU devices share.

mod cache;
mod operands;
pub(crate) mod sum;

pub(crate) use cache::Cache;
pub(crate) use operands::{Signature, operands};
