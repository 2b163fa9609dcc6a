//! What all of a kernel's loops share: its operands, and the step that computes an element or a vector.

use super::function::{Cuda, convert};
use super::{BLOCK_THREADS, Traversal, VECTOR_BYTES};
use crate::DType;
use crate::back::cpp::{self, ElementCall};
use crate::back::linked::Linked;
use crate::back::tables::Tables;
use crate::back::{Arguments, Meaning};

/// The most operations in an unrolled body. More would cost registers and time to compile.
const UNROLL_BUDGET: usize = 1024;

pub(super) struct Step<'s> {
    pub call: ElementCall<'s>,
    pub traversal: Traversal,
    pub tables: &'s Tables,
    /// The operations in the call.
    size: usize,
}

impl<'s> Step<'s> {
    pub fn new(linked: &'s Linked, traversal: Traversal) -> Self {
        Self {
            call: ElementCall {
                function: linked.function_name(""),
                setup: linked.setup(""),
                slots: &linked.slots,
                tables: linked.tables.argument(&Cuda),
                convert,
            },
            tables: &linked.tables,
            traversal,
            size: linked.instances[linked.element()].size,
        }
    }

    pub fn arguments(&self) -> Arguments {
        let (axes, wide) = self.traversal.indices();
        let reciprocals = if wide { 0 } else { axes };
        let more = [
            (Meaning::Multipliers, None, reciprocals),
            (Meaning::Shifts, None, reciprocals),
            (Meaning::Extents, None, self.traversal.cut_axes()),
        ];
        cpp::arguments(self.call.slots, self.tables, axes, Meaning::Address, &more)
    }

    /// The tensors that are read.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, DType)> {
        let slots = self.call.slots.iter().filter(|slot| !slot.is_output);
        slots.filter_map(|slot| Some((slot.name.as_str(), slot.stored()?)))
    }

    /// The tensors that are written.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, DType)> {
        let slots = self.call.slots.iter().filter(|slot| slot.is_output);
        slots.filter_map(|slot| Some((slot.name.as_str(), slot.stored()?)))
    }

    pub fn tensors(&self) -> impl Iterator<Item = (&str, DType)> {
        self.inputs().chain(self.outputs())
    }

    /// What the kernel reads for one element.
    pub fn input_bytes(&self) -> usize {
        self.inputs().map(|(_, dtype)| dtype.size()).sum()
    }

    /// The length of a vector, or the side of a tile.
    pub fn piece(&self) -> usize {
        match self.traversal {
            Traversal::Strided { .. } => 1,
            Traversal::Contiguous | Traversal::Rows { .. } => {
                let sizes = self.tensors().map(|(_, dtype)| dtype.size());
                VECTOR_BYTES / sizes.max().unwrap_or(1)
            }
            // Either way a thread has at least 16 bytes in flight.
            Traversal::Tiles { .. } if self.input_bytes() <= 4 => 64,
            Traversal::Tiles { .. } => 32,
        }
    }

    /// How much of its argument's `count` a block takes in one iteration of its loop.
    pub fn count_per_block(&self) -> usize {
        match self.traversal {
            Traversal::Contiguous => BLOCK_THREADS as usize * self.piece(),
            Traversal::Strided { .. } | Traversal::Rows { .. } => BLOCK_THREADS as usize,
            Traversal::Tiles { .. } => 1,
        }
    }

    /// Computes a vector for each output from those of the inputs, each named after its operand.
    /// `offset` gives an operand's offset, from its name and the lane.
    pub fn vector(&self, offset: impl Fn(&str, &str) -> String) -> String {
        let width = self.piece();
        let unrolled = width.min(1 << (UNROLL_BUDGET / self.size.clamp(1, UNROLL_BUDGET)).ilog2());
        let outputs = self.outputs();
        let outputs: String = outputs
            .map(|(name, dtype)| format!("        Vector<{dtype}, {width}> {name} = {{}};\n"))
            .collect();
        let lanes = |indent: usize, lane: &str| {
            let place = |name: &str| format!("{name}.items[lane]");
            let element = self
                .call
                .print(indent + 4, place, |name| offset(name, lane));
            let pad = " ".repeat(indent);
            format!(
                "{pad}#pragma unroll\n{pad}for (int lane = 0; lane < {unrolled}; ++lane) {{\n{element}{pad}}}\n"
            )
        };
        if unrolled == width {
            return outputs + &lanes(8, "lane");
        }
        // Registers can't be indexed, so the lanes come to the loop's body in turn.
        let rotations: String = (self.tensors())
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
