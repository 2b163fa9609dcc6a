//! Turns a stage's schedule into bytecode, for one tiling and one way that its inputs lie.

mod calls;
mod places;

use super::bytecode::{Bytecode, Fetch, Instruction, Pass, Setting, Total, Varies};
use super::partials::Stack;
use super::scratch::{Place, Scratch};
use super::tiling::Tiling;
use crate::kernel::stage::Stage;
use crate::kernel::vector_loop::GRANULE;
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::rows::{self, Operation, Program, Schedule, Step, Store};

pub(super) fn compile(stage: &Stage, setting: Setting) -> Bytecode {
    let (program, tiling) = (&stage.program, setting.tiling);
    let schedule = stage.schedule(tiling.keeps);
    let is_streamed = |&operand: &usize| {
        // A longer row would push itself out of the cache.
        !tiling.is_across
            && tiling.pieces_in_row == 1
            && setting
                .inputs
                .get(operand)
                .is_none_or(|&varies| varies == Varies::ByElement)
    };
    let mut compiler = Compiler {
        stage,
        program,
        schedule,
        tiling,
        setting: &setting,
        scratch: Scratch::new(tiling.piece()),
        states: vec![State::UNKNOWN; program.values.len()],
        setup: Vec::new(),
        passes: Vec::new(),
        pass: Pass::default(),
        columns: Vec::new(),
        unfetched: program.element_operands().filter(is_streamed).collect(),
    };
    compiler.row_steps(&schedule.setup);
    schedule.passes.iter().for_each(|pass| compiler.pass(pass));
    let mut finish = compiler.row_steps(&schedule.finish);
    let outputs = (program.inputs.len()..).zip(&program.outputs);
    let outputs = outputs.filter(|output| output.1.store == Store::Row);
    finish.extend(outputs.map(|(operand, output)| Instruction::StoreRows {
        operand,
        from: compiler.states[output.value].place,
        dtype: program.dtype(output.value),
    }));
    let Compiler {
        scratch,
        setup,
        passes,
        columns,
        ..
    } = compiler;
    Bytecode {
        setting,
        scratch,
        setup,
        passes,
        finish,
        columns,
    }
}

/// What is known of a value, at the point that has been reached.
#[derive(Clone, Copy)]
struct State {
    place: Place,
    varies: Varies,
    /// The pass that last read it, if it is an input, and how.
    read: Option<(usize, Option<Fetch>)>,
    /// The pass that last wrote it out for each element, and where.
    broadcast: Option<(usize, Place)>,
    /// Its buffer, if that is kept for later passes or else is to be released.
    buffer: Option<Place>,
    /// How many of its elements are summed in each that its place holds.
    neighbours: usize,
}

impl State {
    const UNKNOWN: Self = Self::at(Place::MAX, Varies::ByElement);

    const fn at(place: Place, varies: Varies) -> Self {
        Self {
            place,
            varies,
            read: None,
            broadcast: None,
            buffer: None,
            neighbours: 1,
        }
    }
}

/// What is still to be read in a pass: by some of its steps, and for the outputs that it stores.
#[derive(Clone, Copy)]
struct Reads<'r> {
    program: &'r Program<'static>,
    steps: &'r [usize],
    outputs: &'r [usize],
}

impl<'r> Reads<'r> {
    fn readers(self, value: Value) -> impl Iterator<Item = &'r Step> {
        let steps = self
            .steps
            .iter()
            .map(move |&step| &self.program.steps[step]);
        steps.filter(move |step| step.reads().any(|read| read == value))
    }

    fn stores(self, value: Value) -> bool {
        self.outputs
            .iter()
            .any(|&output| self.program.outputs[output].value == value)
    }
}

struct Compiler<'c> {
    stage: &'c Stage,
    program: &'c Program<'static>,
    schedule: &'c Schedule,
    setting: &'c Setting,
    tiling: Tiling,
    scratch: Scratch,
    states: Vec<State>,
    setup: Vec<Instruction>,
    /// Those that are done, and the one that follows them.
    passes: Vec<Pass>,
    pass: Pass,
    columns: Vec<(usize, Total)>,
    /// The operands that no call prefetches yet.
    unfetched: Vec<usize>,
}

impl Compiler<'_> {
    /// The instructions for steps that are the same along the row, but for those that go in the setup.
    fn row_steps(&mut self, steps: &[usize]) -> Vec<Instruction> {
        let mut instructions = Vec::new();
        for step in steps.iter().map(|&step| &self.program.steps[step]) {
            let (out, dtype) = (step.outs[0], self.program.dtype(step.outs[0]));
            let instruction = match step.operation {
                Operation::Literal(number) => Instruction::Literal {
                    number,
                    to: self.define(out, Varies::Never),
                    dtype,
                },
                Operation::Input(operand) if self.setting.inputs[operand] == Varies::Never => {
                    Instruction::Scalar {
                        operand,
                        to: self.define(out, Varies::Never),
                        dtype,
                    }
                }
                Operation::Input(operand) => Instruction::ReadRows {
                    operand,
                    to: self.define(out, Varies::ByRow),
                    dtype,
                },
                Operation::Apply(routine) => self.apply_to_rows(routine, step),
                Operation::Reduce(_) => unreachable!("a reduction is part of a pass"),
            };
            match self.states[out].varies {
                Varies::Never => self.setup.push(instruction),
                _ => instructions.push(instruction),
            }
        }
        instructions
    }

    fn pass(&mut self, pass: &rows::Pass) {
        self.pass.before = self.row_steps(&pass.before);
        self.pass.guard = pass.guard.map(|guard| self.states[guard].place);
        if self.tiling.length == 0 {
            for &(out, reduction) in &pass.reductions {
                let (dtype, to) = (self.program.dtype(out), self.define(out, Varies::Never));
                self.setup.push(Instruction::Literal {
                    number: reduction.of_nothing(dtype),
                    to,
                    dtype,
                });
            }
        } else {
            pass.recalled
                .iter()
                .for_each(|recalled| self.seek(recalled.0));
            let mut later = Reads {
                program: self.program,
                steps: &pass.steps,
                outputs: &pass.stores,
            };
            while let Some(&step) = later.steps.split_off_first() {
                self.element_step(&self.program.steps[step], pass, later);
            }
            pass.stores.iter().for_each(|&output| self.store(output));
        }
        self.passes.push(std::mem::take(&mut self.pass));
    }

    fn element_step(&mut self, step: &Step, pass: &rows::Pass, later: Reads) {
        match step.operation {
            Operation::Input(_) if self.reduced_in_place(step.outs[0], pass).is_some() => {}
            Operation::Input(operand) => self.input(operand, step.outs[0]),
            Operation::Apply(routine) => {
                let instruction = self.apply_to_piece(routine, step, pass, later);
                self.pass.body.push(instruction);
            }
            Operation::Reduce(reduction) => {
                self.reduce(reduction, step.args[0], step.outs[0], pass)
            }
            Operation::Literal(_) => unreachable!("a literal is part of the setup"),
        }
        self.release_dead(
            &Vec::from_iter(step.reads().chain(step.outs.iter().copied())),
            later,
        );
    }

    fn release_dead(&mut self, values: &[Value], later: Reads) {
        let is_dead =
            |&&value: &&Value| !later.stores(value) && later.readers(value).next().is_none();
        values
            .iter()
            .filter(is_dead)
            .for_each(|&value| self.release(value));
    }

    /// The operand, if the value is an input that this pass reduces across memory where it lies.
    fn reduced_in_place(&self, value: Value, pass: &rows::Pass) -> Option<usize> {
        if !pass.only_reduces || !self.tiling.is_across {
            return None;
        }
        let mut steps = pass.steps.iter().map(|&step| &self.program.steps[step]);
        match steps.find(|step| step.outs[0] == value)?.operation {
            Operation::Input(operand) if self.setting.inputs[operand] == Varies::ByElement => {
                Some(operand)
            }
            _ => None,
        }
    }

    fn reduce(&mut self, reduction: Reduction, term: Value, out: Value, pass: &rows::Pass) {
        let total = self.total(reduction, out, self.tiling.group, self.tiling.pieces_in_row);
        self.states[out] = State::at(total.bottom, Varies::ByRow);
        self.pass.totals.push(total);
        let instruction = match self.reduced_in_place(term, pass) {
            Some(operand) => {
                let buffer = self.scratch.temporary(self.tiling.piece(), total.dtype);
                self.scratch.release(buffer, total.dtype);
                Instruction::ReduceInput {
                    operand,
                    buffer,
                    total,
                }
            }
            None => Instruction::Reduce {
                terms: self.elements(term),
                neighbours: self.states[term].neighbours,
                total,
            },
        };
        self.pass.body.push(instruction);
    }

    /// With lines of this `width`, for the results of so many `pieces`.
    fn total(&mut self, reduction: Reduction, value: Value, width: usize, pieces: usize) -> Total {
        let dtype = self.program.dtype(value);
        let elements = width * Stack::depth(pieces) + GRANULE;
        Total {
            reduction,
            dtype,
            bottom: self.scratch.buffer(elements, dtype),
            pitch: width * dtype.size(),
        }
    }

    fn store(&mut self, position: usize) {
        let (output, operand) = (
            self.program.outputs[position],
            self.program.inputs.len() + position,
        );
        let (from, dtype) = (
            self.elements(output.value),
            self.program.dtype(output.value),
        );
        let instruction = if output.store == Store::ColumnSum {
            let total = self.total(
                Reduction::Sum,
                output.value,
                self.tiling.length,
                self.setting.column_pieces,
            );
            self.columns.push((operand, total));
            Instruction::SumColumns { terms: from, total }
        } else {
            Instruction::Store {
                operand,
                from,
                dtype,
            }
        };
        self.pass.body.push(instruction);
    }
}
