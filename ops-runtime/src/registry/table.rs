//! Lists an op's kernels for every type in a class, which has rustc compile them all.

use super::StandardOp;
use crate::element::Compute;
use crate::kernel::description::Description;
use crate::kernel::{Described, Kernel, form};
use crate::lanes::OneType;
use half::{bf16, f16};
use opsmith_lang::ir::Op;

/// A class of types, at each of which `K` has the form `F`.
pub trait Covers<K, F> {
    const KERNELS: &'static [Description];
}

macro_rules! classes {
    ($($class:ident: $($ty:ident)*;)*) => {$(
        pub enum $class {}
        impl<K: Described $(+ Kernel<F, OneType<Compute<$ty>>>)*, F: form::Marker> Covers<K, F> for $class {
            const KERNELS: &'static [Description] = &[$(Description::with_loops::<K, F, OneType<$ty>>(true)),*];
        }
    )*};
}

classes! {
    Never: ;
    Float: f16 bf16 f32 f64;
    Int: i8 i16 i32 i64 u8 u16 u32 u64;
    Num: f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64;
    Element: f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool;
}

/// The op `K`, with the classes at which it has each form.
pub const fn entry<
    K: Described,
    V: Covers<K, form::Value>,
    G: Covers<K, form::Grad>,
    B: Covers<K, form::Backward>,
>() -> StandardOp {
    StandardOp {
        op: K::OP,
        kernels: [V::KERNELS, G::KERNELS, B::KERNELS],
    }
}

pub fn definition(op: &StandardOp) -> &'static Op<'static> {
    op.op
}
