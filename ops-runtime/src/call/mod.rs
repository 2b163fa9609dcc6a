//! From a method call to a checked plan.

#[doc(hidden)]
#[allow(unsafe_code)]
pub(crate) mod argument;
pub(crate) mod description;
pub(crate) mod identity;
#[doc(hidden)]
pub(crate) mod kernel;
#[doc(hidden)]
pub(crate) mod overflow;
pub(crate) mod plan;
#[doc(hidden)]
pub(crate) mod run;
mod transfer;
