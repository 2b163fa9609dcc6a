//! One form of an op as compiled code: its trait, its loops for the CPU, and its description.

mod builtins;
mod declaration;
pub(crate) mod description;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod halves_x86;
pub(crate) mod identity;
pub(crate) mod interpreter;
pub(crate) mod link_check;
pub(crate) mod loops;
pub(crate) mod numbers;
#[allow(unsafe_code)]
mod part_loop;
pub mod segments;
pub(crate) mod stage;
#[allow(unsafe_code)]
pub(crate) mod vector_loop;

pub use declaration::{Code, Described, Elementwise, Kernel, Requirements, form};
