//! Linked functions in WGSL. A name that starts with `$` awaits the [library](super::library).

use super::type_name;
use crate::back::dialect::{Dialect, Typed, is_ordinary_float, names};
use crate::ir::Primitive;
use crate::{DType, Number};

/// The most items in a table that is a chain of selects, and so needs no memory.
const LONGEST_SELECTED: usize = 32;

pub(super) struct Wgsl;

impl Dialect for Wgsl {
    // Its bindings are global.
    fn passes_tables(&self) -> bool {
        false
    }

    fn header(&self, name: &str, _: &str, inputs: &[Typed], outputs: &[Typed]) -> String {
        let input = |(name, dtype): &Typed| format!("{name}: {}", type_name(*dtype));
        let output =
            |(name, dtype): &Typed| format!("{name}: ptr<function, {}>", type_name(*dtype));
        let parameters = inputs.iter().map(input).chain(outputs.iter().map(output));
        format!("fn {name}({})", parameters.collect::<Vec<_>>().join(", "))
    }

    // Not a `const`, which each look-up would copy: lavapipe then takes minutes to compile a `sin`.
    fn table(&self, name: &str, dtype: DType, items: &[String]) -> String {
        let (ty, length) = (type_name(dtype), items.len());
        if length > LONGEST_SELECTED {
            return format!(
                "var<private> {name}_items = array<{ty}, {length}>({});
fn {name}(at: u32) -> {ty} {{ return {name}_items[at]; }}",
                items.join(", ")
            );
        }
        let choose = |(at, item)| format!("    item = select(item, {item}, at == {at}u);\n");
        let choices: String = items.iter().enumerate().skip(1).map(choose).collect();
        format!(
            "fn {name}(at: u32) -> {ty} {{\n    var item = {};\n{choices}    return item;\n}}",
            items[0]
        )
    }

    fn item(&self, table: &str, index: &str) -> String {
        format!("{table}({index})")
    }

    fn literal(&self, number: Number) -> String {
        let Number { dtype, bits } = number;
        match dtype {
            DType::F32 | DType::F64 if !has_digits(number) => {
                let bits = self.literal(Number {
                    dtype: dtype.float_bits(),
                    bits,
                });
                format!("$from_bits_{dtype}({bits})")
            }
            DType::F8E4M3 | DType::F8E5M2 | DType::F16 | DType::BF16 | DType::F32 => {
                format!("{number}f")
            }
            DType::F64 => format!("{number}lf"),
            DType::Bool => number.to_string(),
            DType::I64 | DType::U64 => format!("vec2({:#x}u, {:#x}u)", bits as u32, bits >> 32),
            DType::I32 if number.to_int() == i32::MIN.into() => format!("i32({number})"),
            DType::I8 | DType::I16 | DType::I32 => format!("{number}i"),
            DType::U32 if bits > 0xffff => format!("{bits:#x}u"),
            DType::U8 | DType::U16 | DType::U32 => format!("{number}u"),
        }
    }

    // Each is a call, since the overflow of a constant expression would be an error.
    fn primitive(&self, primitive: Primitive, operands: &[Typed], result: DType) -> String {
        let (a, dtype) = (&operands[0].0, operands[0].1);
        if let Some(narrow) = primitive.rounds_to() {
            return cast(&cast(a, dtype, narrow), narrow, result);
        }
        let name = primitive.name();
        match primitive {
            Primitive::Cast => cast(a, dtype, result),
            Primitive::Shl | Primitive::Shr => {
                let (count, count_dtype) = &operands[1];
                format!("${name}_{dtype}({a}, $count_{count_dtype}({count}))")
            }
            Primitive::FromBits => format!("${name}_{result}({a})"),
            _ => format!("${name}_{dtype}({})", names(operands)),
        }
    }

    fn clamp_index(&self, (index, dtype): &Typed, last: usize) -> String {
        format!("min($index_{dtype}({index}), {last}u)")
    }

    fn select(&self, condition: &str, then: &str, otherwise: &str) -> Option<String> {
        Some(format!("select({otherwise}, {then}, {condition})"))
    }

    fn constant(&self, name: &str, _: DType) -> String {
        format!("let {name}")
    }

    fn variable(&self, name: &str, dtype: DType) -> String {
        format!("var {name}: {}", type_name(dtype))
    }

    fn output(&self, name: &str) -> String {
        format!("*{name}")
    }

    fn reference(&self, variable: &str) -> String {
        format!("&{variable}")
    }
}

/// Whether a float can be a literal. A compiler may drop the sign of a zero, and may refuse the
/// largest f32, whose shortest digits are a little beyond it.
fn has_digits(number: Number) -> bool {
    let value = number.to_f64();
    is_ordinary_float(number)
        && value.to_bits() != (-0.0_f64).to_bits()
        && value.abs() != f32::MAX.into()
}

/// `value as to`.
pub(super) fn cast(value: &str, from: DType, to: DType) -> String {
    if from == to {
        value.into()
    } else if from.is_narrow_float() && to != DType::F32 {
        cast(&cast(value, from, DType::F32), DType::F32, to)
    } else {
        format!("$cast_{from}_to_{to}({value})")
    }
}
