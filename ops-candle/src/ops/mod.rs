//! The ops of a transformer and its optimiser, with the signatures and meanings of candle-nn's.
//!
//! Each takes f16, bf16, f32 or f64 in any layout, and has a gradient. The functions are
//! `#[inline]` so that a program compiles only those that it calls.

mod activation;
mod adamw;
mod loss;
mod norm;
mod rope;
mod softmax;

pub use activation::{gelu, swiglu};
pub use adamw::AdamW;
pub use loss::cross_entropy;
pub use norm::{layer_norm, rms_norm};
pub use rope::rope;
pub use softmax::{log_softmax, softmax};
