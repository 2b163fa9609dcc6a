//! From the IR of an op and its callees to GPU source.

pub mod cuda;
pub mod link;
