//! What ops work on: element types, layouts, tensors and views.

pub(crate) mod device;
mod display;
pub(crate) mod element;
pub(crate) mod layout;
#[allow(unsafe_code)]
pub(crate) mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;
pub(crate) mod operand;
pub(crate) mod owned;
pub(crate) mod view;
