//! A kernel around a form's device function, and the parts that all of its loops share.

use super::arguments::declaration;
use super::function::function_name;
use super::{BLOCK_THREADS, Traversal};
use crate::DType;
use crate::back::{OperandKind, Spec};
use crate::middle::link::Instance;

/// The most operations in an unrolled body. More would cost registers and time to compile.
const UNROLL_BUDGET: usize = 512;

pub(super) fn kernel(
    name: &str,
    instances: &[Instance],
    spec: &Spec,
    traversal: Traversal,
) -> String {
    let step = Step {
        instances,
        spec,
        traversal,
    };
    let body = match traversal {
        Traversal::Contiguous => step.contiguous(),
        Traversal::Strided { .. } => step.strided(),
        Traversal::Rows { .. } => step.rows(),
        Traversal::Tiles { .. } => step.tiles(),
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

pub(super) struct Step<'s> {
    instances: &'s [Instance<'s>],
    pub spec: &'s Spec,
    pub traversal: Traversal,
}

impl Step<'_> {
    /// The tensors that are read.
    pub fn inputs(&self) -> impl Iterator<Item = (String, DType)> {
        self.spec.tensors().take(self.input_count())
    }

    /// The tensors that are written.
    pub fn outputs(&self) -> impl Iterator<Item = (String, DType)> {
        self.spec.tensors().skip(self.input_count())
    }

    fn input_count(&self) -> usize {
        let inputs = self.spec.inputs.iter();
        inputs
            .filter(|input| matches!(input, OperandKind::Tensor(_)))
            .count()
    }

    /// Computes one element, given an operand's element and its offset as expressions.
    pub fn element(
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
                OperandKind::Tensor(_) => format!("primitive::cast<{dtype}>({})", place(&name)),
                OperandKind::Scalar if dtype.is_float() => {
                    format!("primitive::from_bits(({})a.{name})", dtype.float_bits())
                }
                OperandKind::Scalar => format!("({dtype})a.{name}"),
                OperandKind::Index => format!("a.{name} + {}", offset(&name)),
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

    /// Computes a vector for each output from those of the inputs, each named after its operand.
    /// `offset` gives an operand's offset, from its name and the lane.
    pub fn vector(&self, offset: impl Fn(&str, &str) -> String) -> String {
        let width = self.traversal.piece(self.spec);
        let size = self.instances.last().map_or(1, |form| form.size);
        let unrolled = width.min(1 << (UNROLL_BUDGET / size.clamp(1, UNROLL_BUDGET)).ilog2());
        let outputs = self.outputs();
        let outputs: String = outputs
            .map(|(name, dtype)| format!("        Vector<{dtype}, {width}> {name} = {{}};\n"))
            .collect();
        let lanes = |indent: usize, lane: &str| {
            let place = |name: &str| format!("{name}.items[lane]");
            let element = self.element(indent + 4, place, |name| offset(name, lane));
            let pad = " ".repeat(indent);
            format!(
                "{pad}#pragma unroll\n{pad}for (int lane = 0; lane < {unrolled}; ++lane) {{\n{element}{pad}}}\n"
            )
        };
        if unrolled == width {
            return outputs + &lanes(8, "lane");
        }
        // Registers can't be indexed, so the lanes come to the loop's body in turn.
        let rotations: String = (self.spec.tensors())
            .map(|(name, _)| format!("            {name}.rotate<{unrolled}>();\n"))
            .collect();
        let lanes = lanes(12, "done + lane");
        format!(
            "{outputs}        #pragma unroll 1
        for (int done = 0; done < {width}; done += {unrolled}) {{
{lanes}{rotations}        }}
"
        )
    }
}
