//! WGSL that keeps its arithmetic under compilers that rewrite floats, and needs no optional
//! feature unless it computes in f64.

mod access;
mod arguments;
mod entry;
mod function;
mod library;
mod limits;
mod pieces;
mod probe;
mod rows;
mod shader;
mod team;

use crate::DType;

pub use access::{Buffer, format_of};
pub use limits::{check_size, may_cut_loops};
pub use probe::{Adapter, probe_shader};
pub use rows::flexible_rows;
pub(super) use rows::standalone_rows;
pub use shader::{Access, Shader, Wiring, elementwise};
pub(super) use shader::{functions, standalone};
pub use team::LONGEST_ROW_RUN;

/// The invocations in a workgroup.
pub const WORKGROUP_SIZE: u32 = 256;

/// The most elements that an invocation takes, unless it takes a piece: the bytes of a word.
pub const LONGEST_RUN: usize = 4;

/// What a module that uses f64 must start with. Only wgpu has the extension.
const ENABLE_F64: &str = "enable wgpu_f64;\n\n";

/// The type that holds a value of `dtype`. Narrow integers are extended, a 64-bit integer is its
/// low and its high word, and a narrow float is its bits.
pub(super) fn type_name(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::I8 | DType::I16 | DType::I32 => "i32",
        DType::U8 | DType::U16 | DType::U32 => "u32",
        DType::F8E4M3 | DType::F8E5M2 | DType::F16 | DType::BF16 => "u32",
        DType::I64 | DType::U64 => "vec2<u32>",
        DType::Bool => "bool",
    }
}
