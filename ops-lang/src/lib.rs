//! The op language, with no I/O. Internal to `opsmith`: nothing here is a stable interface.
//!
//! [`ir`] is what the stages share. `front` runs inside `#[op]`: it parses a declaration, lowers it, and emits
//! Rust. [`middle`] types, differentiates and simplifies. [`back`] runs in the user's program, and prints GPU source.
#![forbid(unsafe_code)]

pub mod back;
#[cfg(feature = "front")]
pub mod front;
pub mod ir;
pub mod middle;

pub use bumpalo::Bump;
pub use ir::dtype::{DType, Number};

/// The most arguments and outputs that one op may have, together.
pub const MAX_OPERANDS: usize = 32;

/// The longest array that a body may hold. Its positions fit in an index of any type.
pub const MAX_ARRAY: usize = 127;
