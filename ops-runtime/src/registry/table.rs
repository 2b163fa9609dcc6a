//! Lists an op's kernels for every type in a class, which has rustc compile them all.

use super::StandardOp;
use crate::kernel::description::Description;
use crate::kernel::{Described, Kernel, form};
use crate::lanes::{OneType, TypeList};
use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use opsmith_lang::ir::Op;

/// A class of types, at each of which `K` has the form `F`.
pub trait Covers<K, F> {
    const KERNELS: &'static [Description];
}

/// The list of one type, or of a pair.
macro_rules! list {
    (($first:ident, $second:ident)) => { (OneType<$first>, OneType<$second>) };
    ($only:ident) => { OneType<$only> };
}

macro_rules! classes {
    ($($class:ident: [$($types:tt)*])*) => {$(
        pub enum $class {}
        impl<K: Described $(+ Kernel<F, <list!($types) as TypeList>::Computed>)*, F: form::Marker> Covers<K, F> for $class {
            const KERNELS: &'static [Description] = &[$(Description::with_loops::<K, F, list!($types)>(true)),*];
        }
    )*};
}

classes! {
    Never: []
    Float: [f16 bf16 f32 f64]
    Int: [i8 i16 i32 i64 u8 u16 u32 u64]
    Num: [f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64]
    Element: [f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool F8E4M3 F8E5M2]
    // Only the usual types of an index, since each compiles the op again.
    FloatAndIndex: [
        (f16, i32) (bf16, i32) (f32, i32) (f64, i32)
        (f16, i64) (bf16, i64) (f32, i64) (f64, i64)
        (f16, u32) (bf16, u32) (f32, u32) (f64, u32)
    ]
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
