//! CUDA C++ for NVRTC, with no headers and nothing from CUDA's maths library.

mod contiguous;
mod function;
mod kernel;
mod reduce;
mod step;
mod strided;
mod traversal;

pub use kernel::{Kernel, kernel, source, standalone_traversals};
pub(super) use kernel::{standalone, unit};
pub(super) use reduce::standalone_rows;
pub use reduce::{
    Access, Course, MOST_WARPS, RowKernel, RowTraversal, Share, row_kernel, row_share,
};
pub use traversal::{BLOCK_THREADS, MAX_TILED_BYTES, Traversal, VECTOR_BYTES};
