//! A CUDA driver that interprets PTX, for testing kernels without a GPU.
//!
//! The shared library is loaded as both `libcuda.so` and `libnvrtc.so`, and exports the functions
//! of [`api`]. Behind them, [`Module::load`] parses PTX and decodes it into a small instruction
//! set, and [`Kernel::launch`] runs that over checked [`memory`].

#[allow(unsafe_code)]
pub mod api;
mod cells;
mod decode;
mod error;
mod launch;
mod machine;
pub mod memory;
mod module;
mod order;
mod program;
mod ptx;
mod rounding;
mod setup;

pub use error::{Code, Error, Result};
pub use launch::Launch;
pub use module::{Kernel, Module};
