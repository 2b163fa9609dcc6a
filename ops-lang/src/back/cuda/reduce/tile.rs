//! What a thread does with its share of a tile: first all of the loads, so that they overlap, and then the work.

use super::passes::{Reduced, stored};
use super::{Course, Printer};
use crate::back::OperandKind;
use crate::back::cpp::index_types;
use crate::back::spec::Slot;
use crate::middle::rows::{Operation, Pass};

impl Printer<'_> {
    /// The inputs that a pass reads at each element.
    fn inputs(&self, pass: &Pass) -> impl Iterator<Item = usize> {
        let steps = pass
            .steps
            .iter()
            .map(|&step| &self.linked.program.steps[step]);
        steps.filter_map(|step| match step.operation {
            Operation::Input(input) => Some(input),
            _ => None,
        })
    }

    /// Those that are in memory.
    pub(super) fn tensor_inputs(&self, pass: &Pass) -> impl Iterator<Item = usize> {
        self.inputs(pass)
            .filter(|&input| self.linked.slots[input].stored().is_some())
    }

    /// Whether a piece of an input is a vector, and not one element.
    fn is_packed(&self, input: &Slot) -> bool {
        self.share.width > 1 && self.traversal.access.is_run(input)
    }

    /// Declares and fills an array of pieces for each of the inputs, under its own name.
    pub(super) fn loads(&self, inputs: &[usize], first: &str, end: &str) -> String {
        let (pieces, width) = (self.share.pieces, self.share.width);
        let slots: Vec<_> = inputs
            .iter()
            .map(|&input| self.linked.slots[input].clone())
            .collect();
        let (mut arrays, mut loads) = (String::new(), String::new());
        for slot @ Slot { name, .. } in &slots {
            let dtype = slot.stored().expect("only a tensor is loaded");

            let piece = match self.is_packed(slot) {
                true => format!("Packed<{dtype}, {width}>"),
                false => dtype.to_string(),
            };
            arrays += &format!("{piece} {name}[{pieces}] = {{}};\n");
            loads += &format!(
                "{name}[piece] = *(const {piece}*)(a.{name} + ({name}_row + {name}_at));\n"
            );
        }
        match inputs {
            [] => String::new(),
            _ => arrays + &self.for_each_piece(first, end, &slots, &loads),
        }
    }

    /// Runs a pass's steps and stores. It leaves each reduction's result for each piece in `{name}_pieces`.
    pub(super) fn work(&self, pass: &Pass, first: &str, end: &str) -> String {
        let program = self.linked.program;
        let (pieces, width) = (self.share.pieces, self.share.width);
        let (mut outside, mut before, mut after) = (String::new(), String::new(), String::new());
        let mut element = self.element(pass);
        let inputs = || self.inputs(pass).map(|input| &self.linked.slots[input]);
        for Slot { name, .. } in inputs().filter(|slot| self.is_packed(slot)) {
            before += &format!("const auto {name}_vector = {name}[piece].unpack();\n");
        }
        for Reduced {
            name,
            term,
            dtype,
            kind,
            identity,
            ..
        } in self.reductions(pass)
        {
            outside += &format!(
                "{dtype} {name}_pieces[{pieces}] = {{{}}};\n",
                vec![identity; pieces].join(", ")
            );
            before += &format!("{dtype} {name}_terms[{width}];\n");
            element += &format!("{name}_terms[item] = v{term};\n");
            after +=
                &format!("{name}_pieces[piece] = reduce::tree<{kind}, {width}>({name}_terms);\n");
        }
        let mut located: Vec<_> = inputs()
            .filter(|slot| slot.kind == Some(OperandKind::Index))
            .cloned()
            .collect();
        for &output in &pass.stores {
            let slot @ Slot { name, .. } = &self.linked.slots[program.inputs.len() + output];
            let vector = format!(
                "Vector<{}, {width}>",
                slot.stored().expect("an output is a tensor")
            );
            before += &format!("{vector} {name};\n");
            element += &format!(
                "{name}.items[item] = {};\n",
                stored(slot, program.outputs[output].value)
            );
            after += &format!("*({vector}*)(a.{name} + ({name}_row + {name}_at)) = {name};\n");
            located.push(slot.clone());
        }
        let piece = format!(
            "{before}#pragma unroll\nfor (int item = 0; item < {width}; ++item) {{\n{element}}}\n{after}"
        );
        outside + &self.for_each_piece(first, end, &located, &piece)
    }

    /// The steps for one element.
    fn element(&self, pass: &Pass) -> String {
        let program = self.linked.program;
        let width = self.share.width;
        let kept = |value| format!("v{value}_kept[piece * {width} + item]");
        let find = |slot @ Slot { name, .. }: &Slot| {
            let element = match self.is_packed(slot) {
                true => format!("{name}_vector.items[item]"),
                false => format!("{name}[piece]"),
            };
            (
                element,
                format!("{name}_row + {name}_at + item * a.{name}_strides[0]"),
            )
        };
        let mut text = String::new();
        for &(value, _) in &pass.recalled {
            text += &format!(
                "const {} v{value} = {};\n",
                program.dtype(value),
                kept(value)
            );
        }
        let steps = pass.steps.iter().map(|&step| &program.steps[step]);
        for step in steps.filter(|step| !matches!(step.operation, Operation::Reduce(_))) {
            text.extend(step.outs.iter().map(|&out| self.variable(out)));
            text += &self.step(step, find);
            for &out in step.outs.iter().filter(|&&out| self.schedule.is_kept[out]) {
                text += &format!("{} = v{out};\n", kept(out));
            }
        }
        text
    }

    /// Runs `body` for each piece that is before `end`, in the tile that starts at `first`. It has the offset within
    /// the row of each of the slots, as `{name}_at`.
    fn for_each_piece(&self, first: &str, end: &str, slots: &[Slot], body: &str) -> String {
        let (count, offset) = (self.position_type(), index_types(self.traversal.wide).1);
        let (pieces, width) = (self.share.pieces, self.share.width);
        let along = |slot @ Slot { name, .. }: &Slot| {
            let stride = match self.traversal.access.is_run(slot) {
                true => String::new(),
                false => format!(" * ({offset})a.{name}_strides[0]"),
            };
            format!("const {offset} {name}_at = ({offset})at{stride};\n")
        };
        let offsets = match self.traversal.course {
            Course::Nested if !slots.is_empty() => self.locate(["0", "a.row_rank"], "at", slots),
            _ => slots.iter().map(along).collect(),
        };
        format!(
            "#pragma unroll
            for (int piece = 0; piece < {pieces}; ++piece) {{
            const {count} at = {first} + (piece * team.lanes + team.lane) * {width};
            if (at >= {end}) continue;
            {offsets}{body}}}\n"
        )
    }
}
