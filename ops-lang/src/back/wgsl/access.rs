//! Loads and stores. WGSL has no access narrower than a word, and the rest of a word may be another
//! view's, so narrow elements are written atomically.

use super::arguments::BoundSlot;
use super::function::{Wgsl, cast};
use super::type_name;
use crate::DType;
use crate::back::OperandKind;
use crate::back::arguments::Packing;
use crate::back::dialect::Dialect;
use crate::back::spec::Slot;
use crate::back::tables::{self, Tables};

/// A storage buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    /// What it holds. In a flexible shader, f32 stands for f16 and bf16 too.
    pub dtype: DType,
    /// Whether it is bound as `read_write`.
    pub is_written: bool,
}

/// The number by which a flexible shader knows how floats are stored.
pub fn format_of(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => 1,
        DType::BF16 => 2,
        _ => 0,
    }
}

/// A storage buffer, as a shader declares it.
#[derive(Clone)]
pub(super) struct Bound {
    pub binding: usize,
    pub name: String,
    pub buffer: Buffer,
    /// Whether the arguments say if it is used, and in which format it holds f32s.
    pub is_flexible: bool,
    /// Whether it is declared as words whatever it holds, since other operands have other dtypes in it.
    pub is_mixed: bool,
}

impl Bound {
    /// A buffer of bytes, as an operand that keeps `dtype` there sees it.
    pub fn viewed_as(&self, dtype: DType) -> Self {
        Self {
            buffer: Buffer {
                dtype,
                ..self.buffer
            },
            is_mixed: true,
            ..self.clone()
        }
    }

    /// Whether an element is two of the words that it is declared as.
    fn has_pairs(&self) -> bool {
        self.is_mixed && self.buffer.dtype.size() == 8
    }

    pub fn has_formats(&self) -> bool {
        self.is_flexible && self.buffer.dtype == DType::F32
    }

    fn is_packed(&self) -> bool {
        let size = self.buffer.dtype.size();
        self.has_formats() || size < 4 || self.is_mixed && size == 4
    }

    pub fn declaration(&self) -> String {
        let (access, word) = if self.buffer.is_written {
            ("read_write", "atomic<u32>")
        } else {
            ("read", "u32")
        };
        let item = if self.is_packed() {
            word
        } else {
            type_name(self.buffer.dtype)
        };
        let Self { binding, name, .. } = self;
        format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<{item}>;\n")
    }

    /// The log of the number of `operand`'s elements in a word.
    fn shift(&self, operand: &str) -> String {
        if self.has_formats() {
            format!("min(args.{operand}_format, 1u)")
        } else {
            format!("{}u", 2 - self.buffer.dtype.size().ilog2())
        }
    }

    /// The element at `at`, or the word that holds it.
    fn fetch(&self, operand: &str) -> String {
        let name = &self.name;
        match (self.is_packed(), self.buffer.is_written) {
            // No stage both writes statistics and reads them.
            _ if self.has_pairs() => format!(
                "$from_pair_{}(vec2({name}[2u * at], {name}[2u * at + 1u]))",
                self.buffer.dtype
            ),
            (false, _) => format!("{name}[at]"),
            (true, false) => format!("{name}[at >> {}]", self.shift(operand)),
            (true, true) => format!("atomicLoad(&{name}[at >> {}])", self.shift(operand)),
        }
    }

    /// From what was fetched to a value of `compute`.
    fn decode(&self, operand: &str, fetched: &str, compute: DType) -> String {
        let dtype = self.buffer.dtype;
        if !self.is_packed() {
            return cast(fetched, dtype, compute);
        }
        let part = format!("$part_of({fetched}, at, {})", self.shift(operand));
        let element = match dtype {
            DType::F32 if self.has_formats() => {
                format!("$from_format({part}, args.{operand}_format)")
            }
            DType::F32 => format!("bitcast<f32>({part})"),
            _ if dtype.is_narrow_float() => part,
            _ => format!("$from_word_{dtype}({part})"),
        };
        cast(&element, dtype, compute)
    }

    /// From `value`, of `compute`, to the bits of a packed element.
    fn encode(&self, operand: &str, compute: DType) -> String {
        let dtype = self.buffer.dtype;
        let element = cast("value", compute, dtype);
        match dtype {
            DType::F32 if compute == dtype => {
                format!("$to_format(value, value, args.{operand}_format)")
            }
            DType::F32 => {
                format!("$to_format({element}, $odd_{compute}(value), args.{operand}_format)")
            }
            _ if dtype.is_narrow_float() => element,
            _ => format!("$to_word_{dtype}({element})"),
        }
    }
}

/// The functions that read the `tables`, given the buffer that each is in, which may be an output's too.
pub(super) fn look_ups<'b>(tables: &Tables, place: impl Fn(usize) -> &'b Bound) -> String {
    let mut text = String::new();
    for &dtype in &tables.item_types {
        let ty = type_name(dtype);
        text += &format!(
            "\nfn $look_up_{dtype}(missing: {ty}, which: u32, index: vec2<u32>) -> {ty} {{\n"
        );
        for (handle, table) in tables.holding(dtype) {
            let (name, declared) = (tables::name(handle), place(handle));
            let bound = Bound {
                is_flexible: false,
                is_mixed: declared.is_packed(),
                ..declared.viewed_as(table.dtype)
            };
            text += &format!(
                "    if (which == {handle}u) & (index.y == 0u) & (index.x < args.{name}_items) {{
        let at = args.{name}_first + index.x;
        return {};
    }}\n",
                bound.decode(&name, &bound.fetch(&name), dtype)
            );
        }
        text += "    return missing;\n}\n";
    }
    text
}

/// The value of an input that is the same for every element.
pub(super) fn scalar(slot: &Slot) -> String {
    let Some(OperandKind::OfTable(handle, leaf)) = slot.kind else {
        return argument(&slot.name, slot.compute);
    };
    match tables::fixed_leaf(handle, leaf, slot.compute) {
        Some(number) => Wgsl.literal(number),
        None => format!("vec2(args.{}_items, 0u)", tables::name(handle)),
    }
}

/// The value of an operand that is in the arguments.
fn argument(operand: &str, compute: DType) -> String {
    let held = Packing::Uniform.scalar(compute);
    cast(&format!("args.{operand}"), held, compute)
}

/// The value of an input, at a distance from its first element.
pub(super) fn input(bound: &BoundSlot, distance: &str) -> String {
    let name = &bound.slot.name;
    match bound.places[..] {
        _ if bound.is_index() => {
            format!("$add_u64(args.{name}_first, $cast_i32_to_u64(i32({distance})))")
        }
        [] => scalar(bound.slot),
        _ => format!("load_{name}(args.{name}_first + {distance})"),
    }
}

/// The function `load_{operand}(at)`, for an operand in one of `places`, which hold one dtype.
pub(super) fn load(operand: &str, compute: DType, places: &[&Bound]) -> String {
    let first = places[0];
    let mut body = String::new();
    let mut fetched = first.fetch(operand);
    if first.is_flexible {
        let scalar = argument(operand, compute);
        body += &format!("    if args.{operand}_binding == 0u {{ return {scalar}; }}\n");
    }
    if let [_, other] = places {
        let ty = match first.is_packed() {
            true => "u32",
            false => type_name(first.buffer.dtype),
        };
        body += &format!(
            "    var fetched: {ty};
    if args.{operand}_binding == {}u {{ fetched = {fetched}; }} else {{ fetched = {}; }}\n",
            first.binding,
            other.fetch(operand)
        );
        fetched = "fetched".into();
    }
    format!(
        "\nfn load_{operand}(at: u32) -> {} {{\n{body}    return {};\n}}\n",
        type_name(compute),
        first.decode(operand, &fetched, compute)
    )
}

/// The function `store_{operand}(at, value, is_last)`. Until `is_last`, each `at` follows the one before.
pub(super) fn store(operand: &str, compute: DType, place: &Bound) -> String {
    let mut header = format!(
        "fn store_{operand}(at: u32, value: {}, is_last: bool) {{\n",
        type_name(compute)
    );
    if place.is_flexible {
        header += &format!("    if args.{operand}_binding == 0u {{ return; }}\n");
    }
    let name = &place.name;
    if place.has_pairs() {
        return format!(
            "\n{header}    let pair = $to_pair_{compute}(value);
    atomicStore(&{name}[2u * at], pair.x);
    atomicStore(&{name}[2u * at + 1u], pair.y);\n}}\n"
        );
    }
    if !place.is_packed() {
        let element = cast("value", compute, place.buffer.dtype);
        return format!("\n{header}    {name}[at] = {element};\n}}\n");
    }
    let (bits, shift) = (place.encode(operand, compute), place.shift(operand));
    format!(
        "
// The elements of a word that are yet to be written, and their mask.
var<private> {operand}_pending: vec2<u32>;

{header}    let pending = {operand}_pending | $placed({bits}, at, {shift});
    let is_due = is_last | (pending.y >= 0x80000000u);
    {operand}_pending = select(pending, vec2(0u), is_due);
    let word = &{name}[at >> {shift}];
    if pending.y == 0xffffffffu {{
        atomicStore(word, pending.x);
    }} else if is_due {{
        atomicXor(word, (atomicLoad(word) ^ pending.x) & pending.y);
    }}
}}
"
    )
}
