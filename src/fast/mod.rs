//! The fast tier: common functions within 4 ULP, where the [standard ops](crate::ops) keep 1 or keep their tails.
//!
//! The activations' bound is 4 ULP or an absolute 1e-35 (1e-300 in f64). Below -1 it is the type's `EPSILON`.
//!
//! A body calls one by its path. Importing one by name puts it in place of the prelude's, as a method of tensors too.
//!
//! ```
//! use opsmith::prelude::*;
//!
//! #[op]
//! fn swiglu<T: Float>(gate: T, up: T) -> T {
//!     fast::silu(gate) * up
//! }
//! assert!((swiglu(2.0_f32, 0.5) - 0.880797).abs() < 1e-6);
//!
//! use opsmith::fast::gelu;
//! assert_eq!(Tensor::scalar(-3.0_f32).gelu()?.to_vec()?, [fast::gelu(-3.0_f32)]);
//! # Ok::<(), opsmith::Error>(())
//! ```

mod error_function;
mod exponential;
mod logarithm;
mod logistic;
mod trigonometric;

// By name, since a glob would bring each op's methods unnamed too, beside the prelude's.
pub use error_function::{erf, gelu};
pub use exponential::{exp, exp2, tanh};
pub use logarithm::{ln, log2};
pub use logistic::{gelu_tanh, sigmoid, silu, softplus};
pub use trigonometric::{cos, sin};
