//! The state of the calling thread and its process.

#[allow(unsafe_code)]
pub(crate) mod float_mode;
pub(crate) mod memo;
pub(crate) mod pool;
#[allow(unsafe_code)]
pub(crate) mod process;
