//! Runs ops that are declared with [opsmith] on [candle](candle_core)'s tensors, with their backward
//! passes. [`call!`] runs any op, and [`ops`] has those of a transformer, and its optimiser.
//!
//! It runs on the CPU, and with the feature `cuda` on candle's CUDA storage and stream.

#![deny(unsafe_code)]

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod cuda;
mod dispatch;
mod graph;
mod host;
mod memory;
mod operand;
pub mod ops;
mod run;
mod signature;
mod syntax;

/// What declaring and calling ops needs. Unlike opsmith's prelude it has no `Tensor` or `Device`,
/// so it can stand beside `use candle_core::*`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::call;
    #[doc(no_inline)]
    pub use opsmith::ops::*;
    #[doc(no_inline)]
    pub use opsmith::{Element, Float, Int, Num, PerRow, Row, bf16, f16, op};
}

/// For generated code only. Nothing here is a stable interface.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "cuda")]
    pub use crate::cuda::Gpu;
    pub use crate::dispatch::{AsItIs, Value};
    pub use crate::host::Host;
    pub use crate::memory::{Lent, LentMut, borrowed};
    pub use crate::operand::Output;
    pub use crate::run::call;
    pub use crate::signature::{Input, Signature};
    pub use candle_core::{DType, Device, Error, WithDType};
    pub use opsmith::{F8E4M3, Tensor, bf16, f16};
    pub use opsmith_candle_macros::call as expand;
}
