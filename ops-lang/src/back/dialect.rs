//! How a kernel language spells the pieces of a function. What has a default is spelt as in C++.

use crate::ir::{Primitive, Typing};
use crate::{DType, Number};

/// A name or an expression, with its type.
pub(super) type Typed = (String, DType);

/// A kernel language, as the [printer](super::print) needs it.
pub(super) trait Dialect {
    /// A function's declaration, up to its brace. Its parameters start with any `tables`, and it gives its results
    /// through the `outputs`.
    fn header(&self, name: &str, tables: &str, inputs: &[Typed], outputs: &[Typed]) -> String;

    /// Whether functions hand on the kernel's [tables](super::tables), which they can't otherwise see.
    fn passes_tables(&self) -> bool {
        true
    }

    /// The declaration of a table of integers or bools, given the literals of its items.
    fn table(&self, name: &str, dtype: DType, items: &[String]) -> String;

    /// The item of a table at an index that is within it.
    fn item(&self, table: &str, index: &str) -> String {
        format!("{table}[{index}]")
    }

    /// A number, exactly.
    fn literal(&self, number: Number) -> String;

    /// A primitive, applied.
    fn primitive(&self, primitive: Primitive, operands: &[Typed], result: DType) -> String {
        let target = match primitive.typing() {
            Typing::Conversion => format!("<{result}>"),
            _ => String::new(),
        };
        let name = primitive.name();
        format!("primitive::{name}{target}({})", names(operands))
    }

    /// The u32 that is nearest to `index` among 0 to `last`.
    fn clamp_index(&self, (index, _): &Typed, last: usize) -> String {
        format!("primitive::clamp_index({index}, {last})")
    }

    /// Declares a value that never changes, up to its `=`.
    fn constant(&self, name: &str, dtype: DType) -> String {
        format!("const {dtype} {name}")
    }

    /// Declares a variable, up to any `=`.
    fn variable(&self, name: &str, dtype: DType) -> String {
        format!("{dtype} {name}")
    }

    /// What a function assigns to, to set one of its outputs.
    fn output(&self, name: &str) -> String {
        name.into()
    }

    /// What a caller passes, to get an output in this variable.
    fn reference(&self, variable: &str) -> String {
        variable.into()
    }

    /// The condition of an `if`, with any hints for the compiler.
    fn condition(&self, condition: String, _chooses_floats: bool, _is_rare: bool) -> String {
        condition
    }

    /// One of two values that have both been worked out, if the language's compilers need telling not to branch.
    fn select(&self, _condition: &str, _then: &str, _otherwise: &str) -> Option<String> {
        None
    }

    /// Like [`header`](Self::header), for a function that is never inlined, if the language has those.
    fn outlined_header(&self, _: &str, _: &str, _: &[Typed], _: &[Typed]) -> Option<String> {
        None
    }
}

/// The names, as the arguments of a call.
pub(super) fn names(values: &[Typed]) -> String {
    let names: Vec<_> = values.iter().map(|value| value.0.as_str()).collect();
    names.join(", ")
}

/// The parameters of a C++ function, whose outputs are references in the address `space`.
pub(super) fn parameters(inputs: &[Typed], outputs: &[Typed], space: &str) -> String {
    let inputs = inputs.iter().map(|(name, dtype)| format!("{dtype} {name}"));
    let outputs = outputs
        .iter()
        .map(|(name, dtype)| format!("{space}{dtype}& {name}"));
    inputs.chain(outputs).collect::<Vec<_>>().join(", ")
}

/// Whether a number is a float that any compiler reads from its decimal digits: normal, or zero.
pub(super) fn is_ordinary_float(number: Number) -> bool {
    let value = number.to_f64();
    match number.dtype {
        DType::F32 => value == 0.0 || (value as f32).is_normal(),
        DType::F64 => value == 0.0 || value.is_normal(),
        _ => false,
    }
}

/// A literal in C++.
pub(super) fn literal(number: Number) -> String {
    let dtype = number.dtype;
    match dtype {
        DType::F32 if is_ordinary_float(number) => format!("{number}f"),
        DType::F64 if is_ordinary_float(number) => number.to_string(),
        DType::F32 | DType::F64 => format!(
            "primitive::from_bits(({}){:#x}u)",
            dtype.float_bits(),
            number.bits
        ),
        DType::Bool => number.to_string(),
        DType::I32 if number.to_int() > i32::MIN.into() => number.to_string(),
        _ => format!("({dtype}){:#x}u", number.bits),
    }
}
