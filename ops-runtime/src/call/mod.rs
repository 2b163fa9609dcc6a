//! From a method call to a checked plan.

#[doc(hidden)]
#[allow(unsafe_code)]
pub(crate) mod argument;
#[doc(hidden)]
pub(crate) mod kernel;
#[doc(hidden)]
pub(crate) mod overflow;
pub(crate) mod plan;
#[doc(hidden)]
#[allow(unsafe_code)]
pub(crate) mod run;
pub(crate) mod transfer;
