//! Turns a stage's schedule into bytecode, for one tiling and one way that its inputs lie.

use super::bytecode::{Bytecode, Call, Extent, Fetch, Instruction, Pass, Setting, Total, Varies};
use super::partials::Stack;
use super::scratch::{Place, Scratch};
use super::tiling::Tiling;
use crate::kernel::segments::CompiledRoutine;
use crate::kernel::stage::Stage;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::MAX_LANES;
use crate::lanes::pairwise::RADIX;
use opsmith_lang::DType;
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::dependence::Variation;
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

    /// Gives a buffer to a value that varies less than by element.
    fn define(&mut self, value: Value, varies: Varies) -> Place {
        let dtype = self.program.dtype(value);
        let place = match varies {
            Varies::Never => self.scratch.vector(dtype),
            Varies::ByRow => self.scratch.buffer(self.tiling.lanes(), dtype),
            _ => self.scratch.buffer(self.tiling.piece_positions, dtype),
        };
        self.states[value] = State::at(place, varies);
        place
    }

    fn apply_to_rows(&mut self, routine: usize, step: &Step) -> Instruction {
        let (extent, varies) = match self.program.variation(step.outs[0]) {
            Variation::Row => (Extent::Rows, Varies::ByRow),
            _ => (Extent::Vector, Varies::Never),
        };
        let mut places: Vec<_> = self
            .streamed(routine, step)
            .map(|arg| self.states[arg].place)
            .collect();
        for &out in &step.outs {
            let place = self.define(out, varies);
            self.clear_if_guarded(step, out, place, self.tiling.lanes());
            places.push(self.scratch.alias(place));
        }
        let guard = step.guard.map(|guard| self.states[guard].place);
        let routines = &self.stage.routines;
        let strict_guard = guard.filter(|_| routines[routine].may_not_end);
        let call = Call {
            routine,
            places,
            extent,
            guard,
            strict_guard,
            prefetched: Vec::new(),
        };
        match routines[routine].is_select && extent == Extent::Rows {
            true => Instruction::Select {
                call,
                out: self.states[step.outs[0]].place,
            },
            false => Instruction::Apply(call),
        }
    }

    /// The arguments that a routine's loops take as streams.
    fn streamed<'s>(
        &self,
        routine: usize,
        step: &'s Step,
    ) -> impl Iterator<Item = Value> + Clone + use<'s> {
        let params = self.stage.routines[routine].params;
        let args = step.args.iter().enumerate();
        args.filter(move |arg| params >> arg.0 & 1 == 0)
            .map(|arg| *arg.1)
    }

    /// A step that is skipped leaves its buffers as they were. Any bits are a number, but not a bool.
    fn clear_if_guarded(&mut self, step: &Step, out: Value, place: Place, count: usize) {
        let is_cleared = step.guard.is_some() && self.program.dtype(out) == DType::Bool;
        self.scratch
            .truths
            .extend(is_cleared.then_some((place, count.max(MAX_LANES))));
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
            (0..pass.steps.len()).for_each(|position| self.element_step(pass, position));
            pass.stores.iter().for_each(|&output| self.store(output));
            for &output in &pass.stores {
                self.release(self.program.outputs[output].value);
            }
        }
        self.passes.push(std::mem::take(&mut self.pass));
    }

    fn element_step(&mut self, pass: &rows::Pass, position: usize) {
        let program = self.program;
        let step = &program.steps[pass.steps[position]];
        let is_stored = |value| {
            pass.stores
                .iter()
                .any(|&output| program.outputs[output].value == value)
        };
        let later = pass.steps[position + 1..]
            .iter()
            .map(|&step| &program.steps[step]);
        let is_dead = |&value: &Value| {
            !is_stored(value)
                && later
                    .clone()
                    .flat_map(Step::reads)
                    .all(|read| read != value)
        };
        let reduces_in_place = |operand: usize| {
            pass.only_reduces
                && self.tiling.is_across
                && self.setting.inputs[operand] == Varies::ByElement
        };
        match step.operation {
            Operation::Input(operand) if reduces_in_place(operand) => {}
            Operation::Input(operand) => self.input(operand, step.outs[0]),
            Operation::Apply(routine) => {
                let mut call = self.call(routine, step, pass.guard);
                let summed = self.summed(&call, step, later.clone(), is_stored);
                if summed == 0
                    && step.guard.or(pass.guard).is_none()
                    && self.stage.routines[routine].compiled.prefetches
                {
                    let is_due = |operand: &mut usize| {
                        *operand < program.inputs.len() || pass.stores.is_empty()
                    };
                    call.prefetched
                        .extend(self.unfetched.extract_if(.., is_due).take(2));
                }
                if summed == 0 {
                    // A loop loads each vector before it stores one, so a result can go where an argument was.
                    step.args
                        .iter()
                        .copied()
                        .filter(is_dead)
                        .for_each(|arg| self.release(arg));
                }
                // An input that is updated must stay as it is until nothing more reads it.
                let may_store = !self.setting.is_in_place || position + 1 == pass.steps.len();
                let stores = if may_store { &pass.stores[..] } else { &[] };
                let mut buffers = Vec::new();
                for (output, &out) in step.outs.iter().enumerate() {
                    let mut place = self.result(step, out, stores);
                    if summed >> output & 1 == 1 {
                        buffers.push((call.places.len(), place));
                        place = self
                            .scratch
                            .buffer(self.tiling.piece().div_ceil(RADIX), DType::F32);
                        (self.states[out].place, self.states[out].neighbours) = (place, RADIX);
                    }
                    call.places.push(place);
                }
                self.pass.body.push(match summed {
                    0 => Instruction::Apply(call),
                    _ => Instruction::ApplySumming { call, buffers },
                });
            }
            Operation::Reduce(reduction) => {
                let (term, out) = (step.args[0], step.outs[0]);
                let source = program.steps.iter().find_map(|step| match step.operation {
                    Operation::Input(operand) if step.outs[0] == term => Some(operand),
                    _ => None,
                });
                let source = source.filter(|&operand| {
                    reduces_in_place(operand) && program.variation(term) == Variation::Element
                });
                let total =
                    self.total(reduction, out, self.tiling.group, self.tiling.pieces_in_row);
                self.states[out] = State::at(total.bottom, Varies::ByRow);
                self.pass.totals.push(total);
                let instruction = match source {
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
            Operation::Literal(_) => unreachable!("a literal is part of the setup"),
        }
        let touched = step.reads().chain(step.outs.iter().copied());
        touched
            .filter(is_dead)
            .for_each(|value| self.release(value));
    }

    /// The outputs that a call's summing loop sums, if it has one and nothing needs their terms.
    fn summed<'s>(
        &self,
        call: &Call,
        step: &Step,
        later: impl Iterator<Item = &'s Step> + Clone,
        is_stored: impl Fn(Value) -> bool,
    ) -> u64 {
        let CompiledRoutine { loops, summed, .. } = self.stage.routines[call.routine].compiled;
        let is_only_summed = |out: Value| {
            let mut readers = later
                .clone()
                .filter(|later| later.args.contains(&out))
                .peekable();
            !self.schedule.is_kept[out]
                && !is_stored(out)
                && readers.peek().is_some()
                && readers.all(|reader| reader.operation == Operation::Reduce(Reduction::Sum))
        };
        let Tiling {
            is_across,
            group,
            length,
            ..
        } = self.tiling;
        let can_sum = loops[self.setting.isa as usize].summing.is_some()
            && call.strict_guard.is_none()
            && !is_across
            && (group == 1 || length.is_multiple_of(RADIX))
            && (0..)
                .zip(&step.outs)
                .all(|(output, &out)| summed >> output & 1 == 0 || is_only_summed(out));
        if can_sum { summed } else { 0 }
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

    /// Whether what a pass has made for the group is there whenever the present one runs.
    fn lasts(&self, pass: usize) -> bool {
        let guard = |pass: usize| self.schedule.passes[pass].guard;
        let present = self.passes.len();
        pass == present
            || self.tiling.keeps && guard(pass).is_none_or(|its| guard(present) == Some(its))
    }

    fn input(&mut self, operand: usize, value: Value) {
        let (dtype, tiling, varies) = (
            self.program.dtype(value),
            self.tiling,
            self.setting.inputs[operand],
        );
        let (read, is_one_piece) = (self.states[value].read, tiling.pieces_in_row == 1);
        let is_at_hand = read.is_some_and(|read| self.lasts(read.0));
        let mut fetched = None;
        match varies {
            Varies::Never if read.is_some() => return,
            Varies::Never => {
                let to = self.define(value, varies);
                self.setup.push(Instruction::Scalar { operand, to, dtype });
            }
            Varies::ByRow if is_at_hand => return,
            Varies::ByRow => {
                let to = self.define(value, varies);
                self.pass
                    .prologue
                    .push(Instruction::ReadRows { operand, to, dtype });
            }
            Varies::ByPosition if tiling.is_across => {
                let to = self.define(value, varies);
                self.pass
                    .body
                    .push(Instruction::ReadPositions { operand, to, dtype });
            }
            Varies::ByPosition if is_one_piece && read.is_some() => return,
            Varies::ByElement if is_one_piece && is_at_hand => return,
            Varies::ByPosition | Varies::ByElement => {
                let holds_group = tiling.keeps && varies == Varies::ByElement;
                let first = read.and_then(|read| read.1).unwrap_or_else(|| {
                    let buffer = self.scratch.buffer(
                        if holds_group {
                            tiling.kept()
                        } else {
                            tiling.piece()
                        },
                        dtype,
                    );
                    let is_stored = self
                        .program
                        .outputs
                        .iter()
                        .any(|output| output.value == value);
                    let (place, must_copy) = (
                        self.scratch.alias(buffer),
                        self.setting.is_in_place && is_stored,
                    );
                    Fetch {
                        operand,
                        place,
                        buffer,
                        dtype,
                        holds_group,
                        is_copied: false,
                        must_copy,
                    }
                });
                let is_copied = holds_group && is_at_hand;
                let fetch = Instruction::Fetch(Fetch { is_copied, ..first });
                match is_one_piece && varies == Varies::ByPosition {
                    true => self.setup.push(fetch),
                    false => self.pass.body.push(fetch),
                }
                if is_copied {
                    return;
                }
                (self.states[value], fetched) =
                    (State::at(first.place, Varies::ByElement), Some(first));
            }
        }
        self.states[value].read = Some((self.passes.len(), fetched));
    }

    /// Has a kept value's place follow the piece.
    fn seek(&mut self, value: Value) {
        let (State { place, buffer, .. }, dtype) = (self.states[value], self.program.dtype(value));
        if let Some(buffer) = buffer.filter(|_| self.tiling.pieces_in_row > 1) {
            self.pass.body.push(Instruction::Seek {
                place,
                buffer,
                dtype,
            });
        }
    }

    /// Where a step writes one of its results: straight to an output, if it is among the `stores`.
    fn result(&mut self, step: &Step, out: Value, stores: &[usize]) -> Place {
        let (dtype, is_kept) = (self.program.dtype(out), self.schedule.is_kept[out]);
        let count = if is_kept {
            self.tiling.kept()
        } else {
            self.tiling.piece()
        };
        let is_temporary = !is_kept && !(step.guard.is_some() && dtype == DType::Bool);
        let buffer = match is_temporary {
            true => self.scratch.temporary(count, dtype),
            false => self.scratch.buffer(count, dtype),
        };
        self.clear_if_guarded(step, out, buffer, count);
        let place = self.scratch.alias(buffer);
        self.states[out] = State {
            buffer: (is_kept || is_temporary).then_some(buffer),
            ..State::at(place, Varies::ByElement)
        };
        let is_its = |&&output: &&usize| {
            let output = &self.program.outputs[output];
            output.value == out && output.store == Store::Element
        };
        if is_kept {
            self.seek(out);
        } else if let Some(output) = stores.iter().find(is_its) {
            let operand = self.program.inputs.len() + output;
            self.pass.body.push(Instruction::Locate {
                operand,
                place,
                buffer,
                dtype,
            });
        }
        place
    }

    fn release(&mut self, value: Value) {
        if let Some(buffer) = self.states[value]
            .buffer
            .take_if(|_| !self.schedule.is_kept[value])
        {
            self.scratch.release(buffer, self.program.dtype(value));
        }
    }

    /// Whether a value is the same along each line of a piece.
    fn is_per_line(&self, value: Value) -> bool {
        match self.states[value].varies {
            Varies::Never => true,
            Varies::ByRow => !self.tiling.is_across,
            Varies::ByPosition => self.tiling.is_across,
            Varies::ByElement => false,
        }
    }

    /// A step's call on a piece, with only its inputs so far.
    fn call(&mut self, routine: usize, step: &Step, pass_guard: Option<Value>) -> Call {
        let compiled = &self.stage.routines[routine];
        let strict_guard = step
            .guard
            .filter(|_| compiled.may_not_end)
            .map(|guard| self.elements(guard));
        let (held, args) = (
            compiled.compiled.held,
            self.streamed(routine, step).enumerate(),
        );
        let is_held = |arg: usize| held.is_some_and(|held| held >> arg & 1 == 1);
        let by_lines = strict_guard.is_none()
            && self.tiling.has_lines_of_whole_vectors(
                compiled.compiled.loops[self.setting.isa as usize].lanes,
            )
            && args
                .clone()
                .all(|(arg, value)| !is_held(arg) || self.is_per_line(value));
        let place = |(arg, value): (usize, Value)| match self.states[value] {
            State { place, .. } if is_held(arg) && by_lines => place,
            State {
                place,
                varies: Varies::Never,
                ..
            } if is_held(arg) || held.is_none() => place,
            _ if held.is_none() && self.tiling.lines() == 1 && self.is_per_line(value) => {
                self.vector(value)
            }
            _ => self.elements(value),
        };
        let places = args.map(place).collect();
        let guard = step.guard.filter(|&guard| {
            Some(guard) != pass_guard && self.program.variation(guard) < Variation::Element
        });
        Call {
            routine,
            places,
            extent: if by_lines {
                Extent::Lines
            } else {
                Extent::Elements
            },
            guard: guard.map(|guard| self.states[guard].place),
            strict_guard,
            prefetched: Vec::new(),
        }
    }

    /// Adds an instruction where it runs as often as something changes.
    fn whenever(&mut self, varies: Varies, instruction: Instruction) {
        match varies {
            Varies::Never => self.setup.push(instruction),
            Varies::ByRow => self.pass.prologue.push(instruction),
            _ => self.pass.body.push(instruction),
        }
    }

    /// A vector of a value that is the same throughout a piece.
    fn vector(&mut self, value: Value) -> Place {
        let (state, dtype) = (self.states[value], self.program.dtype(value));
        let to = self.scratch.vector(dtype);
        self.whenever(
            state.varies,
            Instruction::Splat {
                from: state.place,
                to,
                dtype,
            },
        );
        to
    }

    /// A value at each element of a piece.
    fn elements(&mut self, value: Value) -> Place {
        let (state, dtype) = (self.states[value], self.program.dtype(value));
        let to = match state.broadcast {
            _ if state.varies == Varies::ByElement => return state.place,
            Some((pass, to)) if state.varies == Varies::Never || self.lasts(pass) => return to,
            Some((_, to)) => to,
            None => self.scratch.buffer(self.tiling.piece(), dtype),
        };
        let is_per_line = self.is_per_line(value);
        self.whenever(
            state.varies,
            Instruction::Broadcast {
                from: state.place,
                to,
                dtype,
                is_per_line,
            },
        );
        self.states[value].broadcast = Some((self.passes.len(), to));
        to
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
