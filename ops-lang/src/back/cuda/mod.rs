//! CUDA C++ for NVRTC, with no headers and nothing from CUDA's maths library.

mod contiguous;
mod function;
mod kernel;
mod step;
mod strided;
mod sum;
mod traversal;

pub use kernel::{Kernel, kernel, source};
pub(super) use kernel::{standalone, unit};
pub use sum::sum_kernel;
pub use traversal::{BLOCK_THREADS, MAX_TILED_BYTES, Traversal, VECTOR_BYTES};
