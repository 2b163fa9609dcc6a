//! WGSL that keeps its arithmetic under compilers that rewrite floats, and needs no optional
//! feature unless it computes in f64.

mod access;
mod arguments;
mod entry;
mod function;
mod library;
mod probe;
mod shader;
mod sum;

use super::print;
use crate::DType;
use crate::middle::link::Instance;

pub use arguments::{AXES, Arguments, Field, Meaning};
pub use probe::probe_shader;
pub use shader::{Adapter, Buffer, EntryPoint, Shader, Wiring, flexible, format_of, standalone};
pub use sum::{SUM_AXES, sum_shader};

/// The invocations in a workgroup.
pub const WORKGROUP_SIZE: u32 = 256;

/// What a module that [uses f64](uses_f64) must start with. Only wgpu has the extension.
pub const ENABLE_F64: &str = "enable wgpu_f64;\n\n";

/// The type that holds a value of `dtype`. Narrow integers are extended, a 64-bit integer is its
/// low and its high word, and a half is its bits.
pub fn type_name(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::I8 | DType::I16 | DType::I32 => "i32",
        DType::U8 | DType::U16 | DType::U32 | DType::F16 | DType::BF16 => "u32",
        DType::I64 | DType::U64 => "vec2<u32>",
        DType::Bool => "bool",
    }
}

/// The functions and all that they use, with no binding. Every name starts with `prefix`, and each
/// function gives its results through pointers.
///
/// Before it calls one, a shader must set the private variable `{prefix}zero` to a zero that the
/// compiler can't see, such as a uniform's. Otherwise the compiler may rewrite the arithmetic.
pub fn functions(instances: &[Instance], prefix: &str) -> String {
    link(&print::functions(&function::Wgsl, "$", instances), prefix)
}

/// `text`, after the library's items that it names with a `$`, which becomes `prefix`.
pub fn link(text: &str, prefix: &str) -> String {
    library::link(text, prefix, false)
}

/// Whether any of the functions has an f64, for which an adapter needs `SHADER_F64` and `SHADER_INT64`.
pub fn uses_f64(instances: &[Instance]) -> bool {
    instances.iter().any(|instance| {
        let is_f64 = |&value: &usize| instance.dtypes[value] == DType::F64;
        let mut found = instance.function.params.iter().any(is_f64);
        instance.walk(&mut |stmt| found |= stmt.outs.iter().any(is_f64));
        found
    })
}
