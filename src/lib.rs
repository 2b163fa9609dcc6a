#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

// The standard ops are declared as a user's are, and so name this crate as a user would.
extern crate self as opsmith;

mod activation;
pub mod fast;
mod methods;
mod numerics;
pub mod ops;
#[cfg(feature = "registry")]
pub mod registry;

pub use activation::Activation;
#[doc = include_str!("../docs/language.md")]
pub use opsmith_macros::op;
#[cfg(feature = "wgpu")]
pub use opsmith_runtime::{__private::wgpu, Wgpu, WgpuScope};
pub use opsmith_runtime::{
    Axes, Cpu, Device, Element, Error, ErrorKind, F8E4M3, F8E5M2, Float, Int, Num, Operand, PerRow,
    Result, Row, Target, Tensor, View, ViewMut, bf16, f16,
};
#[cfg(feature = "cuda")]
pub use opsmith_runtime::{Cuda, CudaScope, cudarc};

#[cfg(feature = "registry")]
pub use registry::find;

/// What declaring and calling ops needs: `use opsmith::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::ops::*;
    #[doc(no_inline)]
    pub use crate::{
        Cpu, Device, Element, Float, Int, Num, Operand, PerRow, Row, Tensor, View, ViewMut, bf16,
        f16, fast, op,
    };
}

/// For generated code only. Nothing here is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use opsmith_runtime::__private::*;

    /// What `x.name(..)` in a body calls.
    pub mod methods {
        pub use crate::methods::half_bits::*;
        pub use crate::methods::{pow, *};
        pub use crate::ops::*;
    }
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../docs/rows.md")]
mod rows {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tensors.md")]
mod tensors {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes.md")]
mod recipes {}

#[cfg(doctest)]
#[doc = include_str!("../docs/export.md")]
mod export {}

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/cuda.md")]
mod cuda {}

#[cfg(all(doctest, feature = "wgpu"))]
#[doc = include_str!("../docs/wgpu.md")]
mod shaders {}

#[cfg(all(doctest, feature = "ndarray"))]
#[doc = include_str!("../docs/integration.md")]
mod integration {}
