//! The state of the calling thread and its process.

#[allow(unsafe_code)]
pub(crate) mod float_mode;
#[allow(unsafe_code)]
pub(crate) mod pool;
pub(crate) mod process;
