//! The loops around a form's device function.

use super::arguments::declaration;
use super::function::function_name;
use crate::back::link::Instance;
use crate::back::{Operand, Spec};

/// The threads in a block.
pub const BLOCK_THREADS: u32 = 256;

/// How a kernel finds its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traversal {
    /// Every tensor is one run of elements.
    Contiguous,
    /// Any strides, over at most `axes` axes. Unless it is `wide`, the count and every offset fit
    /// in an i32.
    #[allow(missing_docs)]
    Strided { axes: usize, wide: bool },
}

/// The elements that a thread takes at once. In a contiguous kernel that is 128 bits of the widest
/// tensor, or fewer if the body is so long that memory isn't what it waits for.
pub(super) fn elements_per_thread(
    instances: &[Instance],
    spec: &Spec,
    traversal: Traversal,
) -> usize {
    /// The most operations in an unrolled body.
    const BUDGET: usize = 1024;
    if traversal != Traversal::Contiguous {
        return 1;
    }
    let widest = spec
        .tensors()
        .map(|(_, dtype)| dtype.size())
        .max()
        .unwrap_or(1);
    let affordable = BUDGET
        / instances
            .last()
            .map_or(1, |form| form.size)
            .clamp(1, BUDGET);
    (16 / widest).min(1 << affordable.ilog2())
}

pub(super) fn kernel(
    name: &str,
    instances: &[Instance],
    spec: &Spec,
    traversal: Traversal,
) -> String {
    let step = Step { instances, spec };
    let body = match traversal {
        Traversal::Contiguous => step.contiguous(),
        Traversal::Strided { axes, wide } => step.strided(axes, wide),
    };
    let arguments = declaration(&format!("{name}_arguments"), spec, traversal);
    format!(
        "
{arguments}
extern \"C\" __global__ void __launch_bounds__({BLOCK_THREADS}) {name}(const {name}_arguments a) {{
{body}}}
"
    )
}

struct Step<'s> {
    instances: &'s [Instance<'s>],
    spec: &'s Spec,
}

impl Step<'_> {
    /// Computes one element, given an operand's element and its offset as expressions.
    fn element(
        &self,
        indent: usize,
        place: impl Fn(&str) -> String,
        offset: impl Fn(&str) -> String,
    ) -> String {
        let last = self.instances.len() - 1;
        let (function, dtypes) = (self.instances[last].function, &self.instances[last].dtypes);
        let (mut lines, mut args, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (operand, &param)) in
            self.spec.inputs.iter().zip(function.params).enumerate()
        {
            let (name, dtype) = (format!("in{position}"), dtypes[param]);
            args.push(match operand {
                Operand::Tensor(_) => format!("primitive::cast<{dtype}>({})", place(&name)),
                Operand::Scalar if dtype.is_float() => {
                    format!("primitive::from_bits(({})a.{name})", dtype.float_bits())
                }
                Operand::Scalar => format!("({dtype})a.{name}"),
                Operand::Index => format!("a.{name} + {}", offset(&name)),
            });
        }
        for (position, (stored, &result)) in self
            .spec
            .outputs
            .iter()
            .zip(function.block.results)
            .enumerate()
        {
            lines.push(format!("{} result{position};", dtypes[result]));
            args.push(format!("result{position}"));
            stores.extend(stored.map(|dtype| {
                format!(
                    "{} = primitive::cast<{dtype}>(result{position});",
                    place(&format!("out{position}"))
                )
            }));
        }
        lines.push(format!(
            "{}({});",
            function_name(self.instances, last),
            args.join(", ")
        ));
        lines
            .iter()
            .chain(&stores)
            .map(|line| format!("{:indent$}{line}\n", ""))
            .collect()
    }

    fn contiguous(&self) -> String {
        let width = elements_per_thread(self.instances, self.spec, Traversal::Contiguous);
        let start = "    const u64 first = (u64)blockIdx.x * blockDim.x + threadIdx.x, threads = (u64)gridDim.x * blockDim.x;\n";
        let single = self.element(8, |name| format!("a.{name}[i]"), |_| "i".into());
        let rest = |from: &str| {
            format!(
                "    #pragma unroll 1\n    for (u64 i = {from}; i < a.count; i += threads) {{\n{single}    }}\n"
            )
        };
        if width == 1 {
            return format!("{start}{}", rest("first"));
        }
        let (mut misalignments, mut loads, mut stores) =
            (vec!["0".to_string()], String::new(), String::new());
        for (name, dtype) in self.spec.tensors() {
            let vector = format!("Vector<{dtype}, {width}>");
            misalignments.push(format!("(u64)a.{name} % sizeof({vector})"));
            if name.starts_with("in") {
                loads +=
                    &format!("        const {vector} {name} = ((const {vector}*)a.{name})[i];\n");
            } else {
                loads += &format!("        {vector} {name};\n");
                stores += &format!("        (({vector}*)a.{name})[i] = {name};\n");
            }
        }
        let misalignments = misalignments.join(" | ");
        let lane = self.element(
            12,
            |name| format!("{name}.items[lane]"),
            |_| format!("(i * {width} + lane)"),
        );
        let rest = rest(&format!("vectors * {width} + first"));
        format!(
            "{start}    const u64 vectors = ({misalignments}) == 0 ? a.count / {width} : 0;
    #pragma unroll 1
    for (u64 i = first; i < vectors; i += threads) {{
{loads}        #pragma unroll
        for (int lane = 0; lane < {width}; ++lane) {{
{lane}        }}
{stores}    }}
{rest}"
        )
    }

    fn strided(&self, axes: usize, wide: bool) -> String {
        let (count, offset) = if wide { ("u64", "i64") } else { ("u32", "i32") };
        let quotient = if wide {
            "rest / size"
        } else {
            "(__umulhi(rest, (u32)a.multipliers[axis]) + rest) >> (u32)a.shifts[axis]"
        };
        let (mut starts, mut moves) = (String::new(), String::new());
        for (name, _) in self
            .spec
            .operands()
            .filter(|operand| operand.1 != Operand::Scalar)
        {
            starts += &format!("        {offset} {name}_at = 0;\n");
            moves +=
                &format!("            {name}_at += position * ({offset})a.{name}_strides[axis];\n");
        }
        let element = self.element(
            8,
            |name| format!("a.{name}[{name}_at]"),
            |name| format!("{name}_at"),
        );
        format!(
            "    const {count} threads = ({count})gridDim.x * blockDim.x;
    #pragma unroll 1
    for ({count} i = ({count})blockIdx.x * blockDim.x + threadIdx.x; i < ({count})a.count; i += threads) {{
{starts}        {count} rest = i;
        #pragma unroll
        for (int axis = 0; axis < {axes}; ++axis) {{
            if (axis == a.rank) break;
            const {count} size = ({count})a.sizes[axis], quotient = {quotient};
            const {offset} position = ({offset})(rest - quotient * size);
            rest = quotient;
{moves}        }}
{element}    }}
"
        )
    }
}
