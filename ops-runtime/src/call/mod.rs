//! From a call's arguments, with their types erased, to a checked plan for a device.

#[doc(hidden)]
pub(crate) mod argument;
pub(crate) mod device;
#[allow(unsafe_code)]
pub(crate) mod memory;
pub(crate) mod plan;
mod recent;
mod reduce;
pub(crate) mod row;
pub(crate) mod row_plan;
pub(crate) mod run;
mod shapes;
pub(crate) mod table;
