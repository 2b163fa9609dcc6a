//! Turns an op that is declared with [opsmith] into a [candle](candle_core) custom op, with its
//! backward pass. See [`custom_op!`].
//!
//! It runs on the CPU, and with the feature `cuda` on candle's CUDA storage and stream.

#![deny(unsafe_code)]

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod cuda;
mod custom;
mod declare;
mod gradient;
mod host;
mod memory;

/// For generated code only. Nothing here is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::custom::{Apply, Declared, Precision};
    pub use crate::memory::{Input, Memory};
    pub use candle_core::{Error, Result, Tensor};
    pub use opsmith::{bf16, f16};
    pub use pastey::paste;
}
