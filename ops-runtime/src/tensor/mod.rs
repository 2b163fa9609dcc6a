//! Tensors and views, and what else an op's methods take.

mod contents;
mod display;
#[cfg(feature = "ndarray")]
mod ndarray;
pub(crate) mod operand;
#[allow(unsafe_code)]
pub(crate) mod owned;
mod transfer;
pub(crate) mod view;
