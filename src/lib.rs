#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

// The standard ops are declared as a user's are, and so name this crate as a user would.
extern crate self as opsmith;

mod activation;
mod arithmetic;
mod bits;
mod comparison;
mod division;
mod exponential;
mod extrema;
mod fusion;
mod gaussian;
mod half_bits;
mod hyperbolic;
mod inverse_trigonometric;
mod log_series;
mod log_table;
mod logarithm;
mod logistic;
mod methods;
mod pair;
mod power;
mod reduction;
#[cfg(feature = "registry")]
pub mod registry;
mod rounding;
mod scaling;
mod special;
mod standard;
mod trigonometric;

pub use fusion::Activation;
#[doc = include_str!("../docs/language.md")]
pub use opsmith_macros::op;
#[cfg(feature = "wgpu")]
pub use opsmith_runtime::Wgpu;
pub use opsmith_runtime::{
    Cpu, Device, Element, Error, Float, Int, Num, Operand, Result, Target, Tensor, View, ViewMut,
    bf16, f16,
};
#[cfg(feature = "cuda")]
pub use opsmith_runtime::{Cuda, CudaScope, cudarc};

#[cfg(feature = "registry")]
pub use registry::find;

/// The standard ops. Each is a function on numbers, and a trait of methods on tensors.
pub mod ops {
    // By name, so that an op of the user's can shadow one: a glob would bring its methods unnamed too.
    macro_rules! export {
        ($($($class:ident),*: $($op:ident)*;)*) => {
            pub use crate::families::{$($($op),*),*};
        };
    }

    crate::standard::standard_ops!(export);
}

mod families {
    pub use crate::activation::*;
    pub use crate::arithmetic::*;
    pub use crate::bits::*;
    pub use crate::comparison::*;
    pub use crate::division::*;
    pub use crate::exponential::*;
    pub use crate::extrema::*;
    pub use crate::gaussian::*;
    pub use crate::hyperbolic::*;
    pub use crate::inverse_trigonometric::*;
    pub use crate::logarithm::*;
    pub use crate::logistic::*;
    pub use crate::power::*;
    pub use crate::rounding::*;
    pub use crate::special::*;
    pub use crate::trigonometric::*;
}

/// What declaring and calling ops needs: `use opsmith::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::ops::*;
    #[doc(no_inline)]
    pub use crate::{
        Cpu, Device, Element, Float, Int, Num, Operand, Tensor, View, ViewMut, bf16, f16, op,
    };
}

/// For generated code only. Nothing here is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use opsmith_runtime::__private::*;

    /// What `x.name(..)` in a body calls.
    pub mod methods {
        pub use crate::half_bits::*;
        pub use crate::methods::{pow, *};
        pub use crate::ops::*;
    }
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tensors.md")]
mod tensors {}

#[cfg(doctest)]
#[doc = include_str!("../docs/export.md")]
mod export {}

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/cuda.md")]
mod cuda {}

#[cfg(all(doctest, feature = "wgpu"))]
#[doc = include_str!("../docs/wgpu.md")]
mod wgpu {}

#[cfg(all(doctest, feature = "ndarray"))]
#[doc = include_str!("../docs/integration.md")]
mod integration {}
