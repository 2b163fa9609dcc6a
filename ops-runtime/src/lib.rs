//! What opsmith's generated code runs on. Depend on `opsmith`, which re-exports the public part.

// The public traits have private supertraits. Those seal them, and their items can't clash with a user's.
#![allow(private_bounds)]
#![deny(unsafe_code)]

mod call;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod element;
mod error;
#[cfg(feature = "export")]
#[doc(hidden)]
mod export;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod gpu;
mod host;
#[doc(hidden)]
mod kernel;
#[doc(hidden)]
mod lanes;
mod layout;
#[doc(hidden)]
mod register;
#[cfg(feature = "registry")]
pub mod registry;
mod source;
mod tensor;
#[doc(hidden)]
mod testing;
#[cfg(feature = "wgpu")]
mod wgpu;

pub use call::device::Device;
pub use call::row::{Axes, PerRow, Row};
pub use cpu::Cpu;
pub use element::{Element, Float, Int, Num};
pub use error::{Error, ErrorKind, Result};
pub use float8::{F8E4M3, F8E5M2};
pub use half::{bf16, f16};
pub use opsmith_lang::back::export::Target;
pub use tensor::operand::Operand;
pub use tensor::owned::Tensor;
pub use tensor::view::{View, ViewMut};
#[cfg(feature = "wgpu")]
pub use wgpu::{Wgpu, WgpuScope};
#[cfg(feature = "cuda")]
pub use {
    cuda::{Cuda, CudaScope},
    cudarc,
};

/// Without the feature `export`, nothing lists the ops.
#[cfg(not(feature = "export"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($($unused:tt)*) => {};
}

/// For generated code only. Nothing here is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::__register as register;
    pub use crate::call::argument::{Argument, Target};
    pub use crate::call::run::run;
    pub use crate::element::{
        Compute, OptionalParam, Param, Scalar, class, dtype_of, from_number, is_in, to_number,
    };
    pub use crate::kernel::link_check::insist_on_constants;
    pub use crate::kernel::{Code, Elementwise, Kernel, Requirements, form, segments};
    pub use crate::lanes::callable::*;
    pub use crate::lanes::directions::{Directions, Off, On, Or};
    pub use crate::lanes::names::*;
    pub use crate::lanes::tangents::{self, Tangents};
    pub use crate::lanes::{CodeSize, Context, Lanes, Lanewise, OneType, TypeList};
    pub use crate::lanes::{compound, lookup};
    #[cfg(feature = "registry")]
    pub use crate::registry::table;
    pub use crate::source::{cuda_source, device_function, refusal};
    pub use crate::tensor::operand::{
        Anchor, Exactly, Output, Promotable, Receiver, TableOperand, Writable,
    };
    pub use crate::tensor::owned::Fresh;
    #[cfg(feature = "wgpu")]
    pub use ::wgpu;
    pub use opsmith_lang::ir::{self, storage, uses::Uses};
    pub use opsmith_lang::middle::dependence::{Edge, EdgeKind};
    pub use opsmith_lang::middle::{bounds, lost_gradient, rows::uniformity};
    pub use opsmith_lang::{DType, Number};

    /// What kernels-gen asks of a program.
    #[cfg(feature = "export")]
    pub mod export {
        pub use crate::export::*;
    }

    /// What bodies are made of.
    pub mod lanes {
        pub use crate::lanes::cast::*;
        pub use crate::lanes::constant::Whole;
        pub use crate::lanes::control::{
            Steps, first_lane, has_type, outlined, rarely, select, skipped, spread,
        };
        pub use crate::lanes::lookup::look_up;
        pub use crate::lanes::primitives::*;
        pub use crate::lanes::round::{round_bf16, round_f8e4m3, round_f8e5m2, round_f16};
        pub use crate::lanes::table::{Combined, adapt, constant, table};
    }

    /// The harness of the generated tests.
    pub mod testing {
        pub use crate::cpu::isa::{Isa, with_isa};
        #[cfg(feature = "cuda")]
        pub use crate::cuda::testing::*;
        pub use crate::testing::*;
        #[cfg(feature = "wgpu")]
        pub use crate::wgpu::testing::*;
    }
}
