//! Kernels over rows: those of row ops, and the sums of every backward pass.

mod passes;
mod tile;
mod traversal;

pub use traversal::{Access, Course, MOST_WARPS, RowTraversal, Share};

use super::kernel::PRELUDE;
use super::{BLOCK_THREADS, function};
use crate::DType;
use crate::back::entry_point::entry_name;
use crate::back::rows::LinkedRows;
use crate::back::spec::Slot;
use crate::back::{AXES, Arguments, EntryPoint, Meaning, RowSpec, cpp};
use crate::middle::overflow;
use crate::middle::rows::{Program, Schedule};
use bumpalo::Bump;

/// A translation unit that has one kernel over rows.
///
/// A block takes the rows of its `blockIdx.x`, and the part of them that is its `blockIdx.y`.
pub struct RowKernel {
    /// The source.
    pub source: String,
    /// The kernel's name.
    pub entry_point: String,
    /// Its one argument.
    pub arguments: Arguments,
}

/// The kernel for one traversal of a program, which is from the op called `name`.
pub fn row_kernel(
    name: &str,
    program: &Program,
    spec: &RowSpec,
    traversal: RowTraversal,
) -> RowKernel {
    let arena = Bump::new();
    let linked = LinkedRows::new(&arena, program, spec);
    let printer = Printer::new(&linked, traversal, false);
    let entry_point = entry_name(name, &traversal.name());
    RowKernel {
        source: match overflow::check(&linked.instances) {
            Ok(()) => printer.unit(name, &entry_point, &printer.body()),
            Err(reason) => format!("#error {reason:?}\n"),
        },
        entry_point,
        arguments: printer.arguments(),
    }
}

/// What a thread of that kernel holds.
pub fn row_share(program: &Program, spec: &RowSpec, traversal: RowTraversal) -> Share {
    let arena = Bump::new();
    Printer::new(&LinkedRows::new(&arena, program, spec), traversal, false).share
}

/// A file with one kernel, named for `stem`, that takes any rows in one launch: a block of whole warps for each.
/// It chooses for itself what the runtime would choose for it.
pub(in crate::back) fn standalone_rows(
    linked: &LinkedRows,
    name: &str,
    stem: &str,
) -> (String, EntryPoint) {
    let printer = |access, course| {
        let traversal = RowTraversal {
            access,
            course,
            has_whole_warps: true,
            axes: AXES,
            wide: true,
        };
        Printer::new(linked, traversal, true)
    };
    let vectors = Access::Vectors { repeated: 0 };
    let (kept, looped) = (
        printer(vectors, Course::Kept),
        printer(vectors, Course::Looped),
    );
    let printer = printer(Access::Scalars, Course::Nested);
    let mut body = String::new();
    if looped.share.width > 1 && kept.schedule.passes.len() > 1 {
        let (has_vectors, elements) = (kept.has_vectors(), kept.share.elements());
        let is_even = kept.is_evenly_spaced();
        let fits = format!("is_even && a.sizes[0] <= {elements} * blockDim.x");
        body += &format!(
            "{{\n{has_vectors}{is_even}if (has_vectors && {fits}) {{\n{}return;\n}}\n}}\n",
            kept.body()
        );
    }
    body += "u64 row_length = 1;
        #pragma unroll 1
        for (u64 axis = 0; axis < a.row_rank; ++axis) row_length *= a.sizes[axis];\n";
    if looped.share.width > 1 {
        let has_vectors = looped.has_vectors();
        body += &format!(
            "{has_vectors}if (has_vectors) {{\n{}return;\n}}\n",
            looped.body()
        );
    }
    body += &printer.body();
    let entry_point = EntryPoint {
        name: entry_name(stem, "rows"),
        is_strided: true,
        group_size: BLOCK_THREADS,
        elements_per_thread: None,
        argument_binding: None,
        arguments: printer.arguments(),
        buffers: Vec::new(),
    };
    (printer.unit(name, &entry_point.name, &body), entry_point)
}

struct Printer<'p> {
    linked: &'p LinkedRows<'p>,
    schedule: Schedule,
    traversal: RowTraversal,
    share: Share,
    /// Whether the kernel works out for itself how its threads share a row.
    is_standalone: bool,
}

impl<'p> Printer<'p> {
    fn new(linked: &'p LinkedRows<'p>, traversal: RowTraversal, is_standalone: bool) -> Self {
        let schedule = linked.program.schedule(traversal.course == Course::Kept);
        Self {
            linked,
            share: Share::new(linked, &schedule, traversal.access),
            schedule,
            traversal,
            is_standalone,
        }
    }

    fn keeps(&self) -> bool {
        self.traversal.course == Course::Kept
    }

    /// Whether a row may be cut into parts, for several blocks.
    fn has_parts(&self) -> bool {
        !self.is_standalone && !self.keeps() && self.traversal.access != Access::Single
    }

    fn arguments(&self) -> Arguments {
        let RowTraversal { axes, wide, .. } = self.traversal;
        let reciprocals = if wide { 0 } else { axes };
        let launched = usize::from(!self.is_standalone);
        let split = usize::from(self.has_parts());
        let more = [
            (Meaning::RowRank, 1),
            (Meaning::Multipliers, reciprocals),
            (Meaning::Shifts, reciprocals),
            (Meaning::Length, launched),
            (Meaning::Lanes, usize::from(!self.traversal.has_whole_warps)),
            (Meaning::Warps, launched),
            (
                Meaning::Span,
                usize::from(!self.is_standalone && !self.keeps()),
            ),
            (Meaning::Parts, split),
            (Meaning::Pass, split),
            (Meaning::Partials, split),
        ];
        let more = more.map(|(meaning, length)| (meaning, None, length));
        cpp::arguments(
            &self.linked.slots,
            &self.linked.tables,
            axes,
            Meaning::Address,
            &more,
        )
    }

    fn unit(&self, op: &str, kernel: &str, body: &str) -> String {
        let team = include_str!("team.cuh");
        let tables = &self.linked.tables;
        let functions = function::functions(&self.linked.instances, tables);
        let declaration = cpp::declaration(kernel, &self.arguments(), &self.linked.slots, tables);
        let threads = 32 * self.most_warps();
        let body = function::tables_variable(tables) + &indented(body);
        format!(
            "// Generated by opsmith from the op `{}`.

{PRELUDE}{team}{functions}{declaration}
extern \"C\" __global__ void __launch_bounds__({threads}) {kernel}(const {kernel}_arguments a) {{
{body}}}
",
            op.escape_debug()
        )
    }

    /// Declares `has_vectors`: whether the row is one axis of whole vectors, along which each tensor is an aligned run.
    fn has_vectors(&self) -> String {
        let width = self.share.width;
        let (mut conditions, mut strides) = (String::new(), Vec::new());
        for operand in self.linked.program.element_operands() {
            let slot @ Slot { name, .. } = &self.linked.slots[operand];
            if let Some(dtype) = slot.stored() {
                let bytes = width * dtype.size();
                conditions +=
                    &format!(" && a.{name}_strides[0] == 1 && (u64)a.{name} % {bytes} == 0");
                strides.push(format!("a.{name}_strides[axis]"));
            }
        }
        format!(
            "bool has_vectors = a.row_rank == 1 && a.sizes[0] % {width} == 0{conditions};
            #pragma unroll 1
            for (u64 axis = 1; axis < a.rank; ++axis) has_vectors &= ({}) % {width} == 0;\n",
            ["0".into()]
                .into_iter()
                .chain(strides)
                .collect::<Vec<_>>()
                .join(" | ")
        )
    }

    /// Declares `is_even`: whether the axes beyond the first could be merged, so that a row is found with no division.
    fn is_evenly_spaced(&self) -> String {
        let strided = self.linked.slots.iter().filter(|slot| slot.has_offset());
        let merges = |Slot { name, .. }: &Slot| {
            format!(
                " & (a.{name}_strides[axis] == a.{name}_strides[axis - 1] * (i64)a.sizes[axis - 1])"
            )
        };
        format!(
            "bool is_even = true;
            #pragma unroll 1
            for (u64 axis = 2; axis < a.rank; ++axis) is_even = is_even{};\n",
            strided.map(merges).collect::<String>()
        )
    }

    /// The type of a position in the row.
    fn position_type(&self) -> DType {
        cpp::index_types(self.traversal.wide && !self.keeps()).0
    }

    fn most_warps(&self) -> usize {
        match self.is_standalone {
            true => BLOCK_THREADS as usize / 32,
            false => MOST_WARPS,
        }
    }
}

/// A function's body, with each line indented by its braces.
fn indented(body: &str) -> String {
    let mut depth = 1;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    let lines = body.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(indent).collect()
}
