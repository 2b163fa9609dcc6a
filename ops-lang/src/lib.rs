//! The op language, with no I/O. Internal to `opsmith`: nothing here is a stable interface.
//!
//! The `front` half runs inside `#[op]`: it parses a declaration, lowers it to the [`ir`], and
//! emits Rust. The [`back`] half runs in the user's program: it types and links the IR of an op
//! and its callees, and prints GPU source. Both get their gradients from [`differentiate`].
#![forbid(unsafe_code)]

pub mod back;
pub mod bounds;
mod builder;
pub mod differentiate;
mod dtype;
pub mod form;
#[cfg(feature = "front")]
pub mod front;
pub mod ir;
mod primitive;
pub mod reach;
mod signature;
pub mod storage;
mod unify;
pub mod uses;

pub use bumpalo::Bump;
pub use dtype::{DType, Number};

/// The most arguments and outputs that one op may have, together.
pub const MAX_OPERANDS: usize = 32;
