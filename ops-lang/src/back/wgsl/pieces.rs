//! A shader whose invocations each take a piece: some neighbouring elements, which move as whole vectors.
//!
//! Along the first axis each tensor is a run that starts at a whole piece, or an input repeats one element. Only the very
//! last piece may be short. No other invocation has its words, so it keeps what is beyond the end without atomics.

use super::access::{Bound, scalar};
use super::arguments::{BoundSlot, locate};
use super::entry::prepare;
use super::function::cast;
use super::{WORKGROUP_SIZE, type_name};
use crate::DType;
use crate::back::linked::Setup;
use crate::back::spec::Slot;

/// The most operations in all the copies of the op. With more, the lanes take turns in a loop.
const UNROLL_BUDGET: u64 = 1024;

/// The elements in a piece, given each tensor's dtype. They fill 128 bits of the widest, and a word of any.
pub(super) fn piece_length(dtypes: impl Iterator<Item = DType>) -> usize {
    (16 / dtypes.map(DType::size).max().unwrap_or(4)).max(4)
}

pub(super) struct Pieces<'p> {
    pub slots: &'p [BoundSlot<'p>],
    pub length: usize,
    /// The positions of the inputs that repeat one element along the first axis, as a set of bits.
    pub repeated: u64,
    pub is_flat: bool,
    pub has_tail: bool,
}

/// How a buffer holds a piece: as so many `vectors` of so many `words`.
struct Shape {
    vectors: usize,
    words: usize,
}

impl Shape {
    fn vector_type(&self) -> String {
        match self.words {
            1 => "u32".into(),
            words => format!("vec{words}<u32>"),
        }
    }

    fn array_type(&self) -> String {
        format!("array<u32, {}>", self.vectors * self.words)
    }
}

impl Pieces<'_> {
    fn shape(&self, dtype: DType) -> Shape {
        let words = self.length * dtype.size() / 4;
        Shape {
            vectors: words.div_ceil(4),
            words: words.min(4),
        }
    }

    /// Declares a buffer, and functions that move the piece which holds the element `at`, as an array of words.
    pub fn buffer(&self, bound: &Bound) -> String {
        let Bound { binding, name, .. } = bound;
        let shape @ Shape { vectors, words } = self.shape(bound.buffer.dtype);
        let (vector, array) = (shape.vector_type(), shape.array_type());
        let place = |nth: usize| format!("{name}[at / {}u * {vectors}u + {nth}u]", self.length);
        let (mut loads, mut read, mut stores) = (String::new(), Vec::new(), String::new());
        for nth in 0..vectors {
            loads += &format!("    let vector{nth} = {};\n", place(nth));
            read.extend((0..words).map(|word| match words {
                1 => format!("vector{nth}"),
                _ => format!("vector{nth}[{word}]"),
            }));
            let written = (nth * words..(nth + 1) * words).map(|word| format!("words[{word}]"));
            let written = Vec::from_iter(written).join(", ");
            stores += &format!("    {} = {vector}({written});\n", place(nth));
        }
        let (access, store) = match bound.buffer.is_written {
            true => (
                "read_write",
                format!("fn store_{name}(at: u32, words: {array}) {{\n{stores}}}\n"),
            ),
            false => ("read", String::new()),
        };
        format!(
            "
@group(0) @binding({binding}) var<storage, {access}> {name}: array<{vector}>;
fn load_{name}(at: u32) -> {array} {{\n{loads}    return {array}({});\n}}\n{store}",
            read.join(", ")
        )
    }

    /// The entry point, around the op's `function` of so many `operations`. Its zero seems to vary, as any shader's does.
    pub fn entry_point(
        &self,
        name: &str,
        function: &str,
        setup: Option<&Setup>,
        operations: u64,
    ) -> String {
        let length = self.length;
        let offsets = self.offsets();
        let (mut loads, mut blends, mut stores) = (String::new(), String::new(), String::new());
        for BoundSlot { slot, places } in self.slots {
            let (Some(place), name) = (places.first(), &slot.name) else {
                continue;
            };
            let (buffer, dtype) = (&place.name, place.buffer.dtype);
            if !slot.is_output {
                loads += &format!("    var {name}_words = load_{buffer}({name}_at);\n");
                continue;
            }
            let shape = self.shape(dtype);
            loads += &format!("    var {name}_words: {};\n", shape.array_type());
            blends += &format!("        let {name}_old = load_{buffer}({name}_at);\n");
            for word in 0..shape.vectors * shape.words {
                let (own, bytes) = (format!("{name}_words[{word}]"), dtype.size());
                blends += &format!(
                    "        {own} = $leading_bytes({own}, {name}_old[{word}], i32(inside) * {bytes} - {});\n",
                    4 * word
                );
            }
            stores += &format!("    store_{buffer}({name}_at, {name}_words);\n");
        }
        let lane = self.lane(function, setup);
        let lanes: String = match operations.saturating_mul(length as u64) <= UNROLL_BUDGET {
            true => (0..length)
                .map(|nth| format!("    {{\n        let lane = {nth}u;\n{lane}    }}\n"))
                .collect(),
            false => {
                format!("    for (var lane = 0u; lane < {length}u; lane++) {{\n{lane}    }}\n")
            }
        };
        let tail = match self.has_tail {
            true => format!(
                "    let inside = args.count - start;\n    if inside < {length}u {{\n{blends}    }}\n"
            ),
            false => String::new(),
        };
        let setup = setup.map_or_else(String::new, |setup| prepare(setup, self.slots));
        format!(
            "
@compute @workgroup_size({WORKGROUP_SIZE})
fn {name}(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    $zero = args.zero & id.x;
    let start = (id.y * groups.x * {WORKGROUP_SIZE}u + id.x) * {length}u;
    if start >= args.count {{ return; }}
{setup}{offsets}{loads}{lanes}{tail}{stores}}}
"
        )
    }

    fn is_repeated(&self, slot: &Slot) -> bool {
        self.repeated.checked_shr(slot.position as u32).unwrap_or(0) & 1 == 1
    }

    /// Declares `{name}_at`: where a tensor's piece is in its buffer, or how far the index has come.
    fn offsets(&self) -> String {
        let strided = self.slots.iter().filter(|bound| bound.has_offset());
        let bases = strided.map(|bound @ BoundSlot { slot, .. }| {
            let name = &slot.name;
            let base = match bound.is_index() {
                true => format!("column * u32(args.{name}_strides[0][0])"),
                false if self.is_repeated(slot) => format!("args.{name}_first"),
                false => format!("args.{name}_first + column"),
            };
            (*slot, format!("{name}_at"), base)
        });
        if self.is_flat {
            let offsets = bases.map(|(_, name, base)| format!("    let {name} = {base};\n"));
            return format!("    let column = start;\n{}", String::from_iter(offsets));
        }
        format!(
            "    let row = start / args.sizes[0][0];\n    let column = start - row * args.sizes[0][0];\n{}",
            locate("row", ["1u", "args.rank"], bases)
        )
    }

    /// Works out the element `lane` of the piece, even if it is beyond the end.
    fn lane(&self, function: &str, setup: Option<&Setup>) -> String {
        let prepared = setup.iter().flat_map(|setup| &setup.prepared);
        let mut passed: Vec<_> = prepared.map(|(name, _)| name.clone()).collect();
        let (mut variables, mut results) = (String::new(), String::new());
        for bound in self.slots {
            let slot @ Slot { name, compute, .. } = bound.slot;
            let stored = bound.places.first().map(|place| place.buffer.dtype);
            if slot.is_output {
                variables += &format!("        var {name}_value: {};\n", type_name(*compute));
                results.extend(stored.map(|dtype| write(slot, dtype)));
                passed.push(format!("&{name}_value"));
            } else if let Some(dtype) = stored {
                let lane = match self.is_repeated(slot) {
                    true => &format!("({name}_at % {}u)", self.length),
                    false => "lane",
                };
                passed.push(read(slot, dtype, lane));
            } else if bound.is_index() {
                let distance = format!("{name}_at + lane * u32(args.{name}_strides[0][0])");
                passed.push(super::access::input(bound, &distance));
            } else if !slot.is_param || setup.is_none() {
                passed.push(scalar(slot));
            }
        }
        format!(
            "{variables}        {function}({});\n{results}",
            passed.join(", ")
        )
    }
}

/// One lane of an input's words, in the type that it is computed in.
fn read(Slot { name, compute, .. }: &Slot, dtype: DType, lane: &str) -> String {
    let size = dtype.size();
    let part = format!("({name}_words[{lane} * {size}u / 4u] >> ({lane} * {size}u % 4u * 8u))");
    let element = match dtype {
        _ if size == 8 => format!(
            "$from_pair_{dtype}(vec2({name}_words[2u * {lane}], {name}_words[2u * {lane} + 1u]))"
        ),
        DType::F32 => format!("bitcast<f32>{part}"),
        _ if dtype.is_narrow_float() => part,
        _ => format!("$from_word_{dtype}{part}"),
    };
    cast(&element, dtype, *compute)
}

/// Puts an output's value into its lane of the words, which start as zero.
fn write(Slot { name, compute, .. }: &Slot, dtype: DType) -> String {
    let (element, size) = (
        cast(&format!("{name}_value"), *compute, dtype),
        dtype.size(),
    );
    let bits = match dtype {
        _ if size == 8 => {
            return format!(
                "        let {name}_pair = $to_pair_{dtype}({element});
        {name}_words[2u * lane] = {name}_pair.x;
        {name}_words[2u * lane + 1u] = {name}_pair.y;\n"
            );
        }
        DType::F32 => format!("bitcast<u32>({element})"),
        _ if dtype.is_narrow_float() => element,
        _ => format!("$to_word_{dtype}({element})"),
    };
    let shift = 2 - size.ilog2();
    format!("        {name}_words[lane >> {shift}u] |= $placed({bits}, lane, {shift}u).x;\n")
}
