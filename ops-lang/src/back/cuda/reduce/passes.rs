//! The body of a kernel over rows: the steps for each row, and the passes between them.
//!
//! Every thread of a team works out the row's values for itself. A thread with no row, or whose row fails a guard, only
//! skips the steps, so it still comes to each shuffle and barrier.

use super::Printer;
use crate::back::OperandKind;
use crate::back::cpp::{StridedLoop, index_types, scalar};
use crate::back::cuda::function::Cuda;
use crate::back::dialect::literal;
use crate::back::spec::Slot;
use crate::ir::{Reduction, Value};
use crate::middle::dependence::Variation;
use crate::middle::rows::{Operation, Pass, Step, Store};
use crate::{DType, Number};

/// One of a pass's reductions.
pub(super) struct Reduced {
    /// Its variable.
    pub name: String,
    pub term: Value,
    pub dtype: DType,
    /// Its struct in the source.
    pub kind: String,
    pub identity: String,
    of_nothing: Number,
    /// Its place among all of the program's.
    number: usize,
}

pub(super) fn name(value: Value) -> String {
    format!("v{value}")
}

impl Printer<'_> {
    pub(super) fn body(&self) -> String {
        let program = self.linked.program;
        let (count, _) = index_types(self.traversal.wide);
        let mut body = self.team();
        body += &self.variables(Variation::Call);
        body += &self.steps(&self.schedule.setup);
        body += &format!(
            "#pragma unroll 1
            for ({count} rows = ({count})blockIdx.x * team.rows; rows < ({count})a.count; rows += ({count})gridDim.x * team.rows) {{
            const {count} row = rows + team.row;
            const bool is_live = row < ({count})a.count;\n"
        );
        body += &self.starts_of_row();
        body += &self.variables(Variation::Row);
        for value in (0..program.values.len()).filter(|&value| self.schedule.is_kept[value]) {
            let (dtype, elements) = (program.dtype(value), self.share.elements());
            body += &format!("{dtype} v{value}_kept[{elements}] = {{}};\n");
        }
        let mut loaded = Vec::new();
        for (number, pass) in self.schedule.passes.iter().enumerate() {
            body += &self.row_steps(&pass.before);
            body += &self.pass(number, pass, &mut loaded);
        }
        body + &self.row_steps(&self.schedule.finish) + &self.row_stores() + "}\n"
    }

    /// The team, its shared memory, and this warp's stretch of the row.
    fn team(&self) -> String {
        let (count, elements) = (self.position_type(), self.share.elements());
        let lanes = match self.traversal.has_whole_warps {
            true => "32",
            false => "a.lanes",
        };
        let (warps, length, span) = match (self.is_standalone, self.keeps()) {
            (true, true) => ("blockDim.x / 32", "a.sizes[0]", "tile"),
            (true, false) => ("blockDim.x / 32", "row_length", "team.span(length, tile)"),
            (false, true) => ("a.warps", "a.length", "tile"),
            (false, false) => ("a.warps", "a.length", "a.span"),
        };
        let mut text = format!(
            "const reduce::Team team({lanes}, {warps});
            const {count} length = {length}, tile = {elements} * team.lanes, span = {span};\n"
        );
        let warp = match self.has_parts() {
            true => "(blockIdx.y * team.warps + team.warp)",
            false => "team.warp",
        };
        text +=
            &format!("const {count} start = {warp} * span, stop = min(start + span, length);\n");
        let reductions = self
            .schedule
            .passes
            .iter()
            .flat_map(|pass| self.reductions(pass));
        if let Some(widest) = reductions.map(|reduced| reduced.dtype.size()).max() {
            let (cell, warps) = (index_types(widest > 4).0, self.most_warps());
            text += &format!("__shared__ {cell} cells[2][{warps}][33];\nu32 turn = 0;\n");
        }
        text
    }

    /// Declares `{name}_row`, each operand's offset at the start of the row.
    fn starts_of_row(&self) -> String {
        let (_, offset) = index_types(self.traversal.wide);
        let strided = self.linked.slots.iter().filter(|slot| slot.has_offset());
        if self.is_standalone && self.keeps() {
            let start = |Slot { name, .. }: &Slot| {
                format!("const i64 {name}_row = row * a.{name}_strides[1];\n")
            };
            return strided.map(start).collect();
        }
        let mut text = self.locate(["a.row_rank", "a.rank"], "row", &self.linked.slots);
        for Slot { name, .. } in strided {
            text += &format!("const {offset} {name}_row = {name}_at;\n");
        }
        text
    }

    pub(super) fn locate(&self, [start, end]: [&str; 2], position: &str, slots: &[Slot]) -> String {
        let strided = StridedLoop {
            wide: self.traversal.wide,
            ..StridedLoop::over(start, end)
        };
        let text = strided.locate(position, slots);
        text.replacen("for (", "#pragma unroll 1\nfor (", 1)
    }

    fn variables(&self, variation: Variation) -> String {
        let program = self.linked.program;
        let values =
            (0..program.values.len()).filter(|&value| program.variation(value) == variation);
        values.map(|value| self.variable(value)).collect()
    }

    /// It starts as zero, so a guard is false wherever its own step was skipped.
    pub(super) fn variable(&self, value: Value) -> String {
        format!("{} v{value} = 0;\n", self.linked.program.dtype(value))
    }

    /// Steps that don't vary along the row.
    fn steps(&self, steps: &[usize]) -> String {
        let print = |&position: &usize| {
            let step = &self.linked.program.steps[position];
            let is_per_row = self.linked.program.variation(step.outs[0]) == Variation::Row;
            self.step(step, |Slot { name, .. }| {
                let offset = if is_per_row {
                    &format!("{name}_row")
                } else {
                    "0"
                };
                (format!("a.{name}[{offset}]"), offset.into())
            })
        };
        steps.iter().map(print).collect()
    }

    fn row_steps(&self, steps: &[usize]) -> String {
        match steps {
            [] => String::new(),
            _ => format!("if (is_live) {{\n{}}}\n", self.steps(steps)),
        }
    }

    /// Any step but a reduction. `find` gives an input's element, and its offset.
    pub(super) fn step(&self, step: &Step, find: impl Fn(&Slot) -> (String, String)) -> String {
        let Operation::Input(input) = step.operation else {
            return self.linked.statement(&Cuda, "", step, &name) + "\n";
        };
        let slot @ Slot { name, compute, .. } = &self.linked.slots[input];
        let (element, offset) = find(slot);
        let value = match slot.kind {
            Some(OperandKind::Tensor(_)) => format!("primitive::cast<{compute}>({element})"),
            Some(OperandKind::Index) => format!("a.{name}_first + {offset}"),
            _ => scalar(slot),
        };
        format!("v{} = {value};\n", step.outs[0])
    }

    pub(super) fn reductions(&self, pass: &Pass) -> Vec<Reduced> {
        let program = self.linked.program;
        let all = program
            .steps
            .iter()
            .enumerate()
            .filter_map(|(position, step)| {
                let Operation::Reduce(reduction) = step.operation else {
                    return None;
                };
                Some((position, step, reduction))
            });
        let reduced = |(number, (position, step, reduction)): (_, (_, &Step, Reduction))| {
            let dtype = program.dtype(step.outs[0]);
            pass.steps.contains(&position).then(|| Reduced {
                name: name(step.outs[0]),
                term: step.args[0],
                dtype,
                kind: format!("reduce::{reduction:?}"),
                identity: literal(reduction.identity(dtype)),
                of_nothing: reduction.of_nothing(dtype),
                number,
            })
        };
        all.enumerate().filter_map(reduced).collect()
    }

    /// `loaded` has the inputs that earlier passes left in registers.
    fn pass(&self, number: usize, pass: &Pass, loaded: &mut Vec<usize>) -> String {
        let count = self.position_type();
        let reductions = self.reductions(pass);
        let each =
            |line: &dyn Fn(&Reduced) -> String| reductions.iter().map(line).collect::<String>();
        let is_needed = pass
            .guard
            .map_or("is_live".into(), |guard| format!("is_live && v{guard}"));
        let end = format!("end{number}");
        let inputs = self
            .tensor_inputs(pass)
            .filter(|input| !loaded.contains(input));
        let inputs: Vec<_> = inputs.collect();
        let tile = |first| self.loads(&inputs, first, &end) + &self.work(pass, first, &end);

        let mut text = if self.keeps() {
            loaded.extend(inputs.iter().filter(|_| pass.guard.is_none()));
            tile("start")
                + &each(&|Reduced { name, kind, .. }| {
                    format!("{name} = reduce::of_tile<{kind}>(team, {name}_pieces);\n")
                })
        } else {
            let depth = count.bits();
            let totals = each(&|Reduced {
                                    name,
                                    dtype,
                                    identity,
                                    ..
                                }| {
                format!("{name} = {identity};\n{dtype} {name}_levels[{depth}];\n")
            });
            let additions = each(&|Reduced { name, kind, .. }| {
                format!(
                    "reduce::add_tile<{kind}>(team, {name}, {name}_levels, tiles, first + tile >= stop, {name}_pieces);\n"
                )
            });
            format!(
                "{totals}#pragma unroll 1
                for ({count} first = start, tiles = 0; first < stop; first += tile, ++tiles) {{\n{}{additions}}}\n",
                tile("first")
            )
        };
        let partials = |reduced: &Reduced| {
            format!(
                "(u64*)a.partials + {} * a.parts * a.count + row",
                reduced.number
            )
        };
        if self.has_parts() {
            let pieces = self.share.pieces;
            let folds = each(&|reduced @ Reduced {
                                   name,
                                   kind,
                                   identity,
                                   ..
                               }| {
                format!(
                    "{name} = reduce::of_parts<{kind}, {pieces}>(team, {}, a.parts, a.count, is_live, {identity});\n",
                    partials(reduced)
                )
            });
            text = format!(
                "if (a.parts == 1 || a.pass == {number}) {{\n{text}}} else {{\n{folds}}}\n"
            );
        }
        text += &each(&|Reduced {
                            name,
                            kind,
                            identity,
                            of_nothing,
                            ..
                        }| {
            let total = format!(
                "{name} = reduce::of_warps<{kind}>(team, {name}, {identity}, cells, turn);\n"
            );
            match literal(*of_nothing) {
                nothing if nothing == *identity => total,
                nothing => format!("{total}if (length == 0) {name} = {nothing};\n"),
            }
        });
        if self.has_parts() {
            text += &each(&|reduced @ Reduced { name, dtype, .. }| {
                format!(
                    "if (a.pass == {number} && is_live && team.leads()) *({dtype}*)({} + blockIdx.y * a.count) = {name};\n",
                    partials(reduced)
                )
            });
        }
        if pass.guard.is_some() {
            // Warps that share a barrier have the same rows, and so agree.
            text = format!("if (__any_sync(~0u, {is_needed})) {{\n{text}}}\n");
        }
        if self.has_parts() {
            text += &format!("if (a.pass == {number}) continue;\n");
        }
        format!("const {count} {end} = {is_needed} ? length : 0;\n{text}")
    }

    fn row_stores(&self) -> String {
        let program = self.linked.program;
        let outputs = program
            .outputs
            .iter()
            .zip(&self.linked.slots[program.inputs.len()..]);
        let stores: String = outputs
            .filter(|(output, _)| output.store == Store::Row)
            .map(|(output, slot)| {
                format!(
                    "a.{0}[{0}_row] = {1};\n",
                    slot.name,
                    stored(slot, output.value)
                )
            })
            .collect();
        if stores.is_empty() {
            return stores;
        }
        // An output may be an input too, which the whole team must have read.
        let is_read_for_row = |step: &Step| {
            matches!(step.operation, Operation::Input(_))
                && program.variation(step.outs[0]) == Variation::Row
        };
        let wait = if program.steps.iter().any(is_read_for_row) {
            "team.wait();\n"
        } else {
            ""
        };
        format!("{wait}if (is_live && team.leads()) {{\n{stores}}}\n")
    }
}

/// A value, as an output holds it.
pub(super) fn stored(output: &Slot, value: Value) -> String {
    let dtype = output.stored().expect("an output is a tensor");
    format!("primitive::cast<{dtype}>(v{value})")
}
