//! From a call's arguments, with their types erased, to a checked plan for a device.

#[doc(hidden)]
pub(crate) mod argument;
pub(crate) mod device;
#[allow(unsafe_code)]
pub(crate) mod memory;
pub(crate) mod plan;
#[doc(hidden)]
pub(crate) mod run;
